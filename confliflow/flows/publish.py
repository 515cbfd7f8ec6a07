"""Putting a run's results where users look for them: the project's `output` folder."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from confliflow import status
from confliflow.evaluation.findings import Champion, Findings
from confliflow.files import (
    FOLDER_LABEL,
    atomic_file,
    atomic_folder,
    check_replaceable,
    digest,
    write_json,
)
from confliflow.flows.cockpit import show_funnel, show_scores
from confliflow.flows.models import named
from confliflow.flows.stages import MODEL, REJECTS, REVIEW, ROWS, SCORES
from confliflow.flows.task import Run, as_task, stored
from confliflow.project import CODER
from confliflow.registry import Model, now
from confliflow.store import Artifact
from confliflow.tables import read_batches, table_writer
from confliflow.tally import Tally

REPORT = "report.html"
CODED = "coded.csv"
DROPPED = "rejects.csv"
CORPUS_STAGES = ("extract", "clean", "filter")
CODING_STAGES = ("predict", "tagger predict", "events", "panel")
REJECT_COLUMNS = (
    "reason",
    "id",
    "url",
    "news_outlet",
    "title",
    "origin",
    "relevant_hits",
    "irrelevant_hits",
)


def publish(run: Run) -> None:
    out, done = run.project.output, run.artifacts
    funnel = [stage for stage in ("crawl", *CORPUS_STAGES, *CODING_STAGES) if stage in done]
    if funnel:
        show_funnel(run.project, {stage: run.tally(stage) for stage in funnel})
    if "corpus" in done:
        _copy(done["corpus"][0] / ROWS, out / "corpus.parquet")
    if "coded" not in done:
        if not run.project.champions():  # or the list must stay that of the coded table
            _write_rejects(out / DROPPED, _corpus_rejects(run))
        return
    champions = run.project.champions()
    (report,) = as_task("report", lambda: [_report_of(run, champions)])
    _copy(done["coded"][0] / ROWS, out / "coded.parquet")
    for task, champion in champions.items():
        scores = done[named(task, "evaluate")][0] / SCORES
        _copy(scores, out / named(task, SCORES).replace(" ", "-"))
        _copy(champion / MODEL, out / (MODEL if task == CODER else task))
        show_scores(run.project, task, champion.id, json.loads(scores.read_bytes())["components"])
    if CODER in champions and (champions[CODER] / "encoder").exists():
        _copy(champions[CODER] / "encoder", out / "encoder")
    elif (out / "encoder").exists():  # an earlier champion's
        check_replaceable(out / "encoder")
        shutil.rmtree(out / "encoder")
    for name, table in _counts(run).items():
        for file, source in {
            f"{name}.parquet": table,
            f"{name}.csv": report / f"{name}.csv",
        }.items():
            # What an earlier model counted must not lie beside this one's table.
            _copy(source, out / file) if table else (out / file).unlink(missing_ok=True)
    for name in (CODED, DROPPED, REPORT):
        _copy(report / name, out / name)
    first = next(iter(champions.values()))
    about = {"model": first.id, "rows": run.tally("coded").rows_out, "time": now()}
    write_json(out / status.PUBLISHED, {"format": status.FORMAT, **about})


def _counts(run: Run) -> dict[str, Any]:
    """The events, the panel and its totals, each None if this run made none."""
    made = {
        name: run.artifacts[stage][0] / f"{name}.parquet" if stage in run.artifacts else None
        for name, stage in {"events": "events", "panel": "panel", "totals": "panel"}.items()
    }
    return {name: path if path and path.exists() else None for name, path in made.items()}


def _report_of(run: Run, models: Mapping[str, Model]) -> Artifact:
    """The corpus as it is today, and the training of the champions, whenever that was."""
    config, done = run.project.config, run.artifacts
    champions = [
        Champion(
            task,
            model.id,
            model.record["base"],
            json.loads((model / MODEL / FOLDER_LABEL).read_bytes()),
            {stage: Tally(**tally) for stage, tally in model.record["tallies"].items()},
            *(done[named(task, "evaluate")][0] / name for name in (SCORES, REVIEW)),
        )
        for task, model in models.items()
    ]
    rejects = _corpus_rejects(run)
    # A crawl's own counts change with every run, and would rebuild the report for nothing.
    tallies, counts = {name: run.tally(name) for name in rejects}, _counts(run)
    for champion in champions:
        for stage, tally in champion.tallies.items():
            if stage in ("guard", "pretrain") and tallies.get(stage) == tally:
                continue  # both tasks started from one encoder
            tallies[name := named(champion.task, stage)] = tally
            if (dropped := models[champion.task] / f"{stage}-{REJECTS}").exists():
                rejects[name] = [dropped]
    files = {"coded": done["coded"][0] / ROWS, "corpus": done["corpus"][0] / ROWS}
    store = run.project.store
    findings = Findings(
        title=config.title,
        note=config.note,
        alerts=list(run.project.journal.outlets().values()),
        tallies=tallies | {name: run.tally(name) for name in CODING_STAGES if name in done},
        champions=champions,
        dropped=rejects["filter"],
        totals=counts["totals"],
        digests={f"SHA-256 of {name}.parquet": store.digest(path) for name, path in files.items()},
        **files,
    )
    return report(findings, rejects, {"coded": files["coded"], **counts})


@stored(version=1)
def report(
    out: Path, findings: Findings, rejects: dict[str, list[Path]], tables: dict[str, Path | None]
) -> Tally:
    """The page, and the tables as CSV."""
    from confliflow.evaluation.report import write_report

    for name, path in tables.items():
        if path:
            with table_writer(out / f"{name}.csv") as writer:
                for batch in read_batches(path, ()):
                    writer.add(batch)
    _write_rejects(out / DROPPED, rejects)
    write_report(out / REPORT, findings)
    return Tally(*[pq.read_metadata(findings.coded).num_rows] * 2)


def _corpus_rejects(run: Run) -> dict[str, list[Path]]:
    done = [name for name in CORPUS_STAGES if name in run.artifacts]
    return {name: [artifact / REJECTS for artifact in run.artifacts[name]] for name in done}


def _write_rejects(out: Path, rejects: dict[str, list[Path]]) -> None:
    with table_writer(out) as dropped:
        for stage, paths in rejects.items():
            for batch in (batch for path in paths for batch in read_batches(path)):
                batch = batch.select(
                    [name for name in REJECT_COLUMNS if name in batch.column_names]
                )
                dropped.add(batch.add_column(0, "stage", [[stage] * len(batch)]))


def _copy(source: Path, target: Path) -> None:
    """Copy, unless the target is the same already. A link would let an edit reach the store."""
    if source.is_file():
        if not (target.exists() and digest(target) == digest(source)):
            with atomic_file(target) as path:
                shutil.copyfile(source, path)
    elif not (target.exists() and _stamps(target) == _stamps(source)):
        label = json.loads((source / FOLDER_LABEL).read_text("utf-8"))
        with atomic_folder(target, label) as folder:
            for name in label["files"]:
                shutil.copy2(source / name, folder / name)


def _stamps(model: Path) -> dict[str, tuple[int, int]]:
    files = (path for path in model.iterdir() if path.name != FOLDER_LABEL)
    return {path.name: (path.stat().st_size, path.stat().st_mtime_ns) for path in files}
