"""Putting a run's results where users look for them: the project's `output` folder."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq

from confliflow import status
from confliflow.crawlers.archive import Archive
from confliflow.crawlers.health import coverage
from confliflow.files import FOLDER_LABEL, atomic_file, atomic_folder, digest, write_json
from confliflow.flows.cockpit import show_funnel, show_scores
from confliflow.flows.sharded import shards_of
from confliflow.flows.stages import MODEL, REJECTS, ROWS, SCORES
from confliflow.flows.task import Run, as_task, stored
from confliflow.registry import Model, now
from confliflow.store import Artifact
from confliflow.tables import read_batches, table_writer, texts_of, write_table
from confliflow.tally import Tally

REPORT = "report.html"
CODED = "coded.csv"
CORPUS_STAGES = ("extract", "clean", "filter")


def publish(run: Run) -> None:
    out, done = run.project.output, run.artifacts
    funnel = [stage for stage in ("crawl", *CORPUS_STAGES, "predict") if stage in done]
    if funnel:
        show_funnel(run.project, {stage: run.tally(stage) for stage in funnel})
    if "corpus" in done:
        _copy(done["corpus"][0] / ROWS, out / "corpus.parquet")
        days = _by_day(shards_of(done["clean"][0]))
        write_table(out / "coverage.csv", coverage(Archive(run.project.pages).crawls(), days))
    champion = run.project.registry().champion()
    if "coded" not in done or champion is None:
        return
    (report,) = as_task("report", lambda: [_report_of(run, champion)])
    _copy(done["coded"][0] / ROWS, out / "coded.parquet")
    _copy(done["evaluate"][0] / SCORES, out / SCORES)
    for name in (MODEL, "encoder"):
        _copy(champion / name, out / name)
    for name in (CODED, "rejects.csv", REPORT):
        _copy(report / name, out / name)
    about = {"model": champion.id, "rows": run.tally("coded").rows_out, "time": now()}
    write_json(out / status.PUBLISHED, {"format": status.FORMAT, **about})
    show_scores(run.project, champion.id, json.loads((out / SCORES).read_bytes())["components"])


def _report_of(run: Run, champion: Model) -> Artifact:
    """The corpus as it is today, and the training of the champion, whenever that was."""
    config, done, record = run.project.config, run.artifacts, champion.record
    # A crawl's own counts change with every run, and would rebuild the report for nothing.
    stages = [name for name in CORPUS_STAGES if name in done]
    record["tallies"]["split"]["figures"]["test"] = run.tally("evaluate").rows_in
    return report(
        {
            "title": config.title,
            "note": config.note,
            "base": record["base"],
            "alerts": list(run.project.journal.outlets().values()),
        },
        {name: run.tally(name) for name in stages}
        | {name: Tally(**tally) for name, tally in record["tallies"].items()}
        | {name: run.tally(name) for name in ("evaluate", "predict")},
        done["evaluate"][0] / SCORES,
        done["coded"][0] / ROWS,
        {name: [artifact / REJECTS for artifact in done[name]] for name in stages}
        | {name: [champion / f"{name}-{REJECTS}"] for name in ("split", "guard")},
    )


@stored(version=1)
def report(
    out: Path,
    about: dict[str, object],
    tallies: dict[str, Tally],
    scores: Path,
    coded: Path,
    rejects: dict[str, list[Path]],
) -> Tally:
    from confliflow.evaluation.report import write_report

    with table_writer(out / CODED) as writer:
        for batch in read_batches(coded):
            writer.add(batch)
    with table_writer(out / "rejects.csv") as dropped:
        for stage, paths in rejects.items():
            for batch in (batch for path in paths for batch in read_batches(path)):
                shown = (
                    "reason",
                    "id",
                    "url",
                    "news_outlet",
                    "title",
                    "origin",
                    "relevant_hits",
                    "irrelevant_hits",
                )
                batch = batch.select([name for name in shown if name in batch.column_names])
                dropped.add(batch.add_column(0, "stage", [[stage] * len(batch)]))
    write_report(out / REPORT, about, tallies, scores, coded)
    return Tally(tallies["predict"].rows_out, writer.rows)


def _by_day(shards: list[Path]) -> Counter[tuple[str, str]]:
    table = pq.read_table(shards, columns=["news_outlet", "date"]).drop_null()
    return Counter(zip(texts_of(table, "news_outlet"), texts_of(table, "date"), strict=True))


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
