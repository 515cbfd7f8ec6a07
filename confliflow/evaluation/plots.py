"""The report's charts, as SVG that needs no script and no font."""

import base64
import io
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.colors import ListedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

MODEL, BASELINE = "#1f5f8b", "#8a8f98"
MAX_OUTLETS, MAX_MONTHS = 25, 120
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 10,
    "svg.hashsalt": "confliflow",  # the same run gives the same file
    "text.parse_math": False,  # a $ in a label is a dollar
}


@rc_context(STYLE)
def f1_plot(components: Mapping[str, Any]) -> str:
    figure = Figure((7.5, 1.0 + 0.5 * len(components)), layout="constrained")
    axes = figure.subplots()
    systems = (("model", "Model", MODEL, -0.14), ("baseline", "Baseline", BASELINE, 0.14))
    for system, name, colour, shift in systems:
        scores = [component[system] for component in components.values()]
        rows = np.arange(len(scores)) + shift
        low, high = np.array([s["f1_interval"] or [np.nan] * 2 for s in scores]).T
        axes.hlines(rows, low, high, colour, linewidth=2)
        axes.plot(
            np.array([s["f1"] for s in scores], float),
            rows,
            "o",
            color=colour,
            label=name,
            clip_on=False,
        )
    axes.set_yticks(range(len(components)), [name[:30] for name in components])
    axes.set(xlim=(0, 1), ylim=(len(components) - 0.5, -0.5), xlabel="F1, with its 95% interval")
    axes.grid(axis="x", color="#e6e8eb")
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    return data_address(figure)


@rc_context(STYLE)
def curve_plot(values: Sequence[float], across: str, up: str) -> str:
    figure = Figure((3.6, 2.4), layout="constrained")
    axes = figure.subplots()
    steps = np.arange(1, len(values) + 1)
    bins = np.array_split(steps, min(len(steps), 60))
    means = [np.mean(np.asarray(values)[each - 1]) for each in bins]
    axes.plot([each.mean() for each in bins], means, ".-" if len(values) < 30 else "-", color=MODEL)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.set(xlabel=across, ylabel=up)
    return data_address(figure)


@rc_context(STYLE)
def calibration_plot(curves: Mapping[str, Sequence[Sequence[float]]]) -> str:
    figure = Figure((3.8, 3.0), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color=BASELINE)
    dots = []
    for curve in curves.values():
        scores, right, counts = np.reshape(curve, (-1, 3)).T
        dots.append(
            axes.scatter(scores, right, np.minimum(6 + 2 * counts, 70), alpha=0.8, clip_on=False)
        )
    axes.legend(dots, [name[:20] for name in curves], frameon=False, loc="upper left", fontsize=9)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="the model's score", ylabel="share that were right")
    return data_address(figure)


@rc_context(STYLE)
def learning_plot(curve: Sequence[Mapping[str, float]]) -> str:
    figure = Figure((3.8, 3.0), layout="constrained")
    axes = figure.subplots()
    axes.plot(
        [p["labels"] for p in curve], [p["f1"] for p in curve], "o-", color=BASELINE, clip_on=False
    )
    axes.set(xlim=(0, None), xlabel="training labels", ylabel="the baseline's F1 on dev")
    return data_address(figure)


@rc_context(STYLE)
def coverage_plot(counts: Mapping[tuple[str, str], int]) -> str:
    """By outlet and month. The smallest outlets share a row, and the oldest months a column."""
    sizes: Counter[str] = Counter()
    for (outlet, _), count in counts.items():
        sizes[outlet] += count
    outlets = [outlet for outlet, _ in sizes.most_common(MAX_OUTLETS)]
    given = np.array([month for _, month in counts], "datetime64[M]")
    months = np.arange(max(given.min(), given.max() - MAX_MONTHS), given.max() + 1)
    grid = np.zeros((min(len(sizes), MAX_OUTLETS + 1), len(months)))
    for ((outlet, _), count), month in zip(counts.items(), given, strict=True):
        grid[
            outlets.index(outlet) if outlet in outlets else -1, np.searchsorted(months, month)
        ] += count
    names = [*(outlet[:28] for outlet in outlets), f"{len(sizes) - MAX_OUTLETS} others"][
        : len(grid)
    ]
    ticks = [
        f"up to {months[0]}" if given.min() < months[0] else str(months[0]),
        *map(str, months[1:]),
    ]

    figure = Figure((7.5, max(0.9 + 0.2 * len(grid), 1.9)), layout="constrained")
    axes = figure.subplots()
    shades = ListedColormap(colormaps["Blues"](np.linspace(0.2, 1)))
    scale = LogNorm(1, max(grid.max(), 10))
    image = axes.imshow(
        np.ma.masked_equal(grid, 0), shades, scale, aspect="auto", interpolation="none"
    )
    axes.set_yticks(range(len(names)), names, fontsize=8)
    step = -(-len(months) // 6)
    axes.set_xticks(range(0, len(months), step), ticks[::step], fontsize=8)
    figure.colorbar(
        image, label="articles", format="{x:,.0f}", aspect=4 + len(grid)
    ).minorticks_off()
    return data_address(figure)


def data_address(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
