"""A run's report: one HTML file that loads nothing."""

import base64
import hashlib
import json
import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from confliflow import __version__
from confliflow.articles import sample_rows
from confliflow.evaluation import census, plots, verdict
from confliflow.evaluation.evaluate import FORMAT
from confliflow.evaluation.findings import Champion, Findings
from confliflow.evaluation.scored import OVERALL
from confliflow.evaluation.trends import map_plot, trend_plot
from confliflow.files import atomic_file, read_versioned
from confliflow.tables import read_batches

TEMPLATES = Path(__file__).with_name("templates")
EXAMPLES = 6
LIBRARIES = ("torch", "transformers", "scikit-learn", "scrapy", "trafilatura", "prefect")
NOUNS = {"coder": "model", "tagger": "tagger"}
BASELINES = {"coder": "a TF-IDF baseline", "tagger": "a baseline of each word's commonest tag"}
STAGE_NAMES = {
    "extract": "Extract pages",
    "clean": "Clean",
    "filter": "Filter",
    "split": "Split the labels",
    "guard": "Leak guard",
    "pretrain": "Pre-train",
    "propagate": "Propagate",
    "train": "Fine-tune",
    "predict": "Code",
    "tagger predict": "Tag",
    "events": "Find events",
    "panel": "Count",
}


def write_report(out: Path, findings: Findings) -> None:
    templates = Environment(
        loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["score"] = lambda value: "–" if value is None else f"{value:.2f}"
    templates.filters["count"] = "{:,}".format
    models = [_model(champion, findings) for champion in findings.champions]
    months, script = (
        census.by_outlet_and_month(findings.corpus),
        (TEMPLATES / "report.js").read_text(),
    )
    page = templates.get_template("report.html").render(
        **vars(findings),
        models=models,
        articles=pq.read_metadata(findings.coded).num_rows,
        stage_names={f"tagger {stage}": f"{name} (tagger)" for stage, name in STAGE_NAMES.items()}
        | STAGE_NAMES,
        coverage_plot=plots.coverage_plot(months) if months else None,
        undated=pq.read_metadata(findings.corpus).num_rows - months.total(),
        keywords=census.deciding_keywords(findings.corpus, findings.dropped),
        examples=_examples(findings.coded, [name for model in models for name in model["labels"]]),
        trends=findings.totals and _trends(findings.totals),
        versions={"confliflow": __version__, "Python": platform.python_version()}
        | {name: version(name) for name in LIBRARIES},
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with atomic_file(out) as path:
        path.write_text(page, "utf-8")


def _model(champion: Champion, findings: Findings) -> dict[str, Any]:
    evaluation = read_versioned(champion.scores, FORMAT)
    review, components = json.loads(champion.review.read_bytes()), evaluation["components"]
    figures = {stage: tally.figures for stage, tally in champion.tallies.items()}
    labels = {
        name: verdict.label_rows(scored["model"]["labels"], _coded(findings.coded, name))
        for name, scored in components.items()
        if name != OVERALL
    }
    cautions = [
        *verdict.cautions(evaluation, labels, census.rows_with([findings.corpus], "language"))
    ]
    if (spread := figures.get("propagate")) and spread["propagated"] < 0.05 * spread["not_reached"]:
        cautions.insert(
            0,
            f"Only {spread['propagated']:,} of {spread['propagated'] + spread['not_reached']:,} "
            "corpus stories lie near labelled texts that agree. The corpus may be unlike the "
            "labels: read some coded articles before you use them.",
        )
    curves = {
        f"Loss over the {name} steps": plots.curve_plot(
            figures[stage]["losses"], f"{name} step", "training loss"
        )
        for stage, name in (("pretrain", "pre-training"), ("train", "fine-tuning"))
        if stage in figures
    }
    by_epoch = plots.curve_plot(
        figures["train"]["dev_f1_by_epoch"], "fine-tuning epoch", "F1 on dev"
    )
    curve = review.get("learning_curve", [])
    return {
        **vars(champion),
        **evaluation,
        "noun": NOUNS[champion.task],
        "baseline": BASELINES[champion.task],
        "overall": list(components.values())[-1],
        "figures": figures,
        "labels": labels,
        "review": review,
        "cautions": cautions,
        "held_back": sum(champion.tallies["guard"].rejected.values()) if "guard" in figures else 0,
        "f1_plot": plots.f1_plot(components),
        "curves": curves | {"F1 on the dev rows after each epoch": by_epoch},
        "calibration_plot": review["calibration"] and plots.calibration_plot(review["calibration"]),
        "learning_plot": curve and plots.learning_plot(curve),
        "advice": verdict.would_more_labels_pay(curve),
    }


def _coded(coded: Path, component: str) -> Counter[str]:
    """How many articles got each label."""
    schema = pq.read_schema(coded)
    if component in schema.names and schema.field(component).type != "int64":
        return census.rows_with([coded], component)
    return Counter({name: census.rows_with([coded], name)["1"] for name in component.split("+")})


def _examples(coded: Path, components: Sequence[str]) -> list[dict[str, Any]]:
    def given(row: Mapping[str, Any], component: str) -> list[str]:
        cell = row.get(component)
        if isinstance(cell, list):
            return [e if isinstance(e, str) else f"{e['text']} ({e['label']})" for e in cell]
        return (
            [cell]
            if isinstance(cell, str)
            else [n for n in component.split("+") if row.get(n) == 1]
        )

    rows = sample_rows(next(read_batches(coded)), EXAMPLES).to_pylist()
    return [row | {"given": {name: given(row, name) for name in components}} for row in rows]


def _trends(totals: Path) -> dict[str, Any] | None:
    table = pq.read_table(totals)
    found = {"over_time": trend_plot(table), "map": map_plot(table)}
    is_audited = table["estimate"].null_count < len(table)
    return found | {"is_audited": is_audited} if any(found.values()) else None
