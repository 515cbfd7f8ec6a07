"""The report's trends and map, drawn from the totals that `panel` writes."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from confliflow.evaluation.plots import BASELINE, MODEL, STYLE, data_address
from confliflow.event_settings import ALL
from confliflow.places.gazetteer import outlines
from confliflow.places.resolve import locate

MAX_CHARTS, MAX_PERIODS, NAMED_PLACES = 6, 120, 8
GAP, PARTIAL, LAND = "#dfe2e6", "#e9c46a", "#eef0f2"
MARGIN_DEGREES = 7
LARGEST_DOT = 900

Rows = list[dict[str, Any]]


@rc_context(STYLE)
def trend_plot(table: pa.Table, place: str = ALL) -> str | None:
    """The commonest labels over time: from the totals, or for one `place` of the panel."""
    period = _period(table)
    by_label: dict[tuple[str, str], Rows] = defaultdict(list)
    for row in table.to_pylist():
        if row["place"] == place and row[period] != ALL:
            by_label[row["component"], row["label"]].append(row)
    shown = sorted(by_label, key=lambda key: -np.nansum(_values(by_label[key], "count")))
    shown = shown[:MAX_CHARTS]
    if not shown:
        return None
    columns = min(len(shown), 2)
    lines = -(-len(shown) // columns)
    figure = Figure((7.5, 0.6 + 1.9 * lines), layout="constrained")
    for number, key in enumerate(shown, 1):
        axes = figure.add_subplot(lines, columns, number)
        rows = sorted(by_label[key], key=lambda row: row[period])[-MAX_PERIODS:]
        _trend(axes, rows, [row[period] for row in rows])
        axes.set_title(key[1][:40], loc="left", fontsize=10)
    legend = {
        name: handle
        for axes in figure.axes
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(legend.values(), legend.keys(), loc="outside upper right", ncols=4, frameon=False)
    return data_address(figure)


def _trend(axes: Axes, rows: Rows, names: list[str]) -> None:
    across = np.arange(len(rows))
    count, estimate, low, high = (_values(rows, n) for n in ("count", "estimate", "low", "high"))
    is_corrected = not np.isnan(estimate).all()
    marks = (("missing", "No coverage", GAP, (0, 1)), ("partial", "Partial", PARTIAL, (0.96, 0.04)))
    for status, name, colour, height in marks:
        if gaps := [(n - 0.5, 1) for n, row in enumerate(rows) if row["status"] == status]:
            of_axes = axes.get_xaxis_transform()
            axes.broken_barh(gaps, height, color=colour, lw=0, label=name, transform=of_axes)
    size = 5 if len(rows) < 40 else 2
    axes.plot(
        across,
        count,
        ".-",
        color=BASELINE if is_corrected else MODEL,
        lw=1,
        ms=size,
        label="Raw count",
    )
    if is_corrected:
        # Bars, unlike a band, also show a period that stands alone between two gaps.
        axes.bar(across, high - low, 0.8, low, color=MODEL, alpha=0.22, lw=0)
        axes.plot(across, estimate, ".-", color=MODEL, ms=size, label="Estimate, 95% interval")
    ticks = across[:: max(-(-len(rows) // 4), 1)]
    axes.set_xticks(ticks, [names[tick] for tick in ticks], fontsize=9)
    axes.set_xlim(-0.5, len(rows) - 0.5)
    axes.set_ylim(0, 1.1 * np.nanmax([1, *count, *high]))
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))


@rc_context(STYLE)
def map_plot(totals: pa.Table, label: str | None = None) -> str | None:
    """A dot for each place, sized by its total of one label, by default the commonest.

    Places may be names or ISO codes. None is returned if the gazetteer knows none of them.
    """
    period = _period(totals)
    rows = [row for row in totals.to_pylist() if row[period] == ALL and row["place"] != ALL]
    counts: dict[tuple[str, str], float] = defaultdict(float)
    for row in rows:
        if label in (None, row["label"]):
            counts[row["component"], row["label"]] += float(row["count"] or 0)
    chosen = max(counts, key=counts.__getitem__, default=None)
    rows = [row for row in rows if (row["component"], row["label"]) == chosen]
    measure = "estimate" if any(row["estimate"] is not None for row in rows) else "count"
    dots = [
        (size, place.longitude, place.latitude, place.name)
        for row, size in zip(rows, _values(rows, measure), strict=True)
        if size > 0 and (place := locate(row["place"])) and place.latitude is not None
    ]
    if not (dots and chosen):
        return None
    dots.sort(reverse=True)
    sizes, across, up = np.array([dot[:3] for dot in dots], float).T
    figure = Figure((7.5, 4.4), layout="constrained")
    axes = figure.subplots()
    _draw_land(axes, across, up)
    areas = 8 + LARGEST_DOT * sizes / sizes[0] / max(len(dots) / 10, 1) ** 0.5
    axes.scatter(across, up, areas, MODEL, alpha=0.55, edgecolors="white", linewidths=0.5)
    _name_dots(axes, dots, areas)
    unknown = np.count_nonzero(_values(rows, measure) > 0) - len(dots)
    note = f"; {unknown} of {unknown + len(dots)} places are not on the map" * bool(unknown)
    kind = "estimate" if measure == "estimate" else "raw count"
    axes.set_title(f"{chosen[1][:40]}: {kind}{note}", loc="left", fontsize=10)
    credit = "Natural Earth; GeoNames, CC BY 4.0"
    axes.text(1, 0, credit, transform=axes.transAxes, ha="right", va="top", size=7, color=BASELINE)
    return data_address(figure)


def _draw_land(axes: Axes, across: np.ndarray, up: np.ndarray) -> None:
    middle = np.array([across.max() + across.min(), up.max() + up.min()]) / 2
    height = max(np.ptp(up) / 2, np.ptp(across) / 3.6) + MARGIN_DEGREES
    half = np.array([1.8 * height, height])
    low, high = np.maximum(middle - half, (-180, -58)), np.minimum(middle + half, (180, 80))
    seen = [r for r in outlines() if (r.max(axis=0) > low).all() and (r.min(axis=0) < high).all()]
    axes.add_collection(PolyCollection(seen, facecolor=LAND, edgecolor="#c3c8ce", linewidth=0.5))
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal")
    axes.set_axis_off()


def _name_dots(axes: Axes, dots: list[Any], areas: np.ndarray) -> None:
    """Names the largest, except where a name would cover another."""
    written: list[Any] = []
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    for (size, x, y, name), area in zip(dots[:NAMED_PLACES], areas, strict=False):
        offset = (area**0.5 / 2 + 2, -3)
        text = axes.annotate(
            f"{name} {size:,.0f}", (x, y), offset, textcoords="offset points", size=8
        )
        if text.get_window_extent().count_overlaps(written):
            text.remove()
        else:
            written.append(text.get_window_extent())


def _period(table: pa.Table) -> str:
    return "week" if "week" in table.column_names else "month"


def _values(rows: Rows, name: str) -> np.ndarray:
    return np.array([row[name] for row in rows], float)
