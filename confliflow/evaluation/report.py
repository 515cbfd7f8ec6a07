"""A run's report: one HTML file that loads nothing."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from jinja2 import Environment, PackageLoader, StrictUndefined

from confliflow import __version__
from confliflow.articles import sample_rows
from confliflow.evaluation.evaluate import FORMAT, OVERALL
from confliflow.evaluation.metrics import PAPER_METRICS
from confliflow.evaluation.plots import curve_plot, f1_plot
from confliflow.files import atomic_file, read_versioned
from confliflow.tables import read_batches
from confliflow.tally import Tally

EXAMPLES = 8
# A label is called weak under this F1, and unproven with fewer test rows than this.
WEAK_F1 = 0.5
MIN_SUPPORT = 5


def write_report(
    out: Path, about: Mapping[str, Any], tallies: Mapping[str, Tally], scores: Path, coded: Path
) -> None:
    evaluation = read_versioned(scores, FORMAT)
    components = evaluation["components"]
    own = {name: scored for name, scored in components.items() if name != OVERALL}
    figures = {stage: tally.figures for stage, tally in tallies.items()}
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["score"] = lambda value: "–" if value is None else f"{value:.2f}"
    templates.filters["count"] = "{:,}".format
    page = templates.get_template("report.html").render(
        **about,
        version=__version__,
        metrics=PAPER_METRICS,
        components=components,
        overall=list(components.values())[-1],
        test_stories=evaluation["stories"],
        labels={name: _label_rows(name, scored, coded) for name, scored in own.items()},
        tallies=tallies,
        figures=figures,
        examples=_examples(coded, list(own)),
        f1_plot=f1_plot(components),
        loss_plot=curve_plot(figures["pretrain"]["losses"], "pre-training step", "training loss"),
        dev_plot=curve_plot(figures["train"]["dev_f1_by_epoch"], "fine-tuning epoch", "F1 on dev"),
    )
    with atomic_file(out) as path:
        path.write_text(page, "utf-8")


def _given(row: Mapping[str, Any], component: str) -> list[str]:
    """A row's labels. A component of 0/1 columns is named after them, as `a+b`."""
    cell = row.get(component)
    if isinstance(cell, list | str):
        return [cell] if isinstance(cell, str) else cell
    return [name for name in component.split("+") if row.get(name) == 1]


def _label_rows(component: str, scored: Mapping[str, Any], coded: Path) -> list[dict[str, Any]]:
    names = {component, *component.split("+")} & set(pq.read_schema(coded).names)
    rows = pq.read_table(coded, columns=list(names)).to_pylist()
    counts = Counter(label for row in rows for label in _given(row, component))
    tested = scored["model"]["labels"]
    table = []
    for label in sorted(tested.keys() | counts.keys(), key=lambda name: (-counts[name], name)):
        scores = tested.get(label, {"precision": None, "recall": None, "f1": None, "support": 0})
        doubt = (
            "too few test rows"
            if scores["support"] < MIN_SUPPORT
            else "weak" * (scores["f1"] < WEAK_F1)
        )
        table.append({"label": label, "articles": counts[label], "doubt": doubt, **scores})
    return table


def _examples(coded: Path, components: list[str]) -> list[dict[str, Any]]:
    rows = sample_rows(next(read_batches(coded)), EXAMPLES).to_pylist()
    return [row | {"given": {name: _given(row, name) for name in components}} for row in rows]
