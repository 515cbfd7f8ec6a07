"""Putting a run's results where users look for them: the project's `output` folder."""

import json
import shutil
from collections import Counter
from pathlib import Path

from confliflow.crawlers.archive import Archive
from confliflow.crawlers.health import coverage
from confliflow.files import FOLDER_LABEL, atomic_file, atomic_folder, digest
from confliflow.flows.stages import MODEL, REJECTS, ROWS, SCORES
from confliflow.flows.task import Run, as_task, stored
from confliflow.store import Artifact
from confliflow.tables import read_batches, table_writer, texts_of, write_table
from confliflow.tally import Tally

REPORT = "report.html"
CODED = "coded.csv"


def publish(run: Run) -> None:
    out, done = run.project.output, run.artifacts
    if "filter" in done:
        _copy(done["filter"][0] / ROWS, out / "corpus.parquet")
        write_table(
            out / "coverage.csv",
            coverage(Archive(run.project.pages).crawls(), _by_day(done["clean"][0] / ROWS)),
        )
    if "predict" not in done:
        return
    (report,) = as_task("report", lambda: [_report_of(run)])
    _copy(done["predict"][0] / ROWS, out / "coded.parquet")
    _copy(done["evaluate"][0] / SCORES, out / SCORES)
    _copy(done["train"][0] / MODEL, out / MODEL)
    _copy(done["pretrain"][0] / MODEL, out / "encoder")
    for name in (CODED, "rejects.csv", REPORT):
        _copy(report / name, out / name)


def _report_of(run: Run) -> Artifact:
    config, done = run.project.config, run.artifacts
    # A crawl's own counts change with every run, and would rebuild the report for nothing.
    stages = [name for name in done if name != "crawl"]
    return report(
        {
            "title": config.title,
            "note": config.note,
            "base": config.pretrain.base,
            "alerts": run.alerts,
        },
        {name: run.tally(name) for name in stages},
        done["evaluate"][0] / SCORES,
        done["predict"][0] / ROWS,
        {name: [a / REJECTS for a in done[name] if (a / REJECTS).exists()] for name in stages},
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


def _by_day(articles: Path) -> Counter[tuple[str, str]]:
    import pyarrow.parquet as pq

    table = pq.read_table(articles, columns=["news_outlet", "date"]).drop_null()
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
