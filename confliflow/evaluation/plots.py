"""The report's charts, as SVG that needs no script and no font."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

MODEL, BASELINE = "#1f5f8b", "#8a8f98"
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
    systems = (("model", "Model", MODEL, -0.14), ("baseline", "TF-IDF baseline", BASELINE, 0.14))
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
    return _data_address(figure)


@rc_context(STYLE)
def curve_plot(values: Sequence[float], across: str, up: str) -> str:
    figure = Figure((3.8, 2.4), layout="constrained")
    axes = figure.subplots()
    steps = np.arange(1, len(values) + 1)
    bins = np.array_split(steps, min(len(steps), 60))
    means = [np.mean(np.asarray(values)[each - 1]) for each in bins]
    axes.plot([each.mean() for each in bins], means, ".-" if len(values) < 30 else "-", color=MODEL)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set(xlabel=across, ylabel=up)
    return _data_address(figure)


def _data_address(figure: Figure) -> str:
    svg = io.BytesIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Type", "Format")))
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
