"""The stages that feed the corpus. A crawl is never cached, and its pages are read only once."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from joblib import parallel_config

from confliflow.crawlers.archive import Archive
from confliflow.crawlers.fetch import deal_sources, fetch, tally_of
from confliflow.crawlers.health import coverage, problems
from confliflow.errors import ConfliflowError
from confliflow.files import locked
from confliflow.flows import sharded, stages
from confliflow.flows.cockpit import show_outlets
from confliflow.flows.spread import map_stored, spread, workers
from confliflow.flows.stages import REJECTS, ROWS
from confliflow.flows.task import Run, as_task
from confliflow.preprocessing.keywords import LISTS
from confliflow.progress import log
from confliflow.settings import CrawlSettings, Source
from confliflow.store import Artifact
from confliflow.tables import texts_of, write_table
from confliflow.tally import Tally

COVERAGE = "coverage.csv"
MANY_PAGES = 1000
NO_TEXT = "The corpus is empty: no source or file gave an article with text."


def crawl(run: Run) -> None:
    """Each site is left to one worker, so that it sees one polite visitor."""
    sources, archive = run.inputs.sources, Archive(run.project.pages)

    def work() -> list[Artifact]:
        started = time.monotonic()
        jobs = [
            (_title(hand), partial(_fetch_alone, hand, archive, run.project.config.crawl))
            for hand in deal_sources(sources, workers())
        ]
        records = spread("crawl", jobs)
        reports = {report["url"]: report for record in records for report in record["sources"]}
        record = {
            "time": max(record["time"] for record in records),
            "sources": [reports[source.url] for source in sources],
        }
        return [Artifact(archive.root, tally_of(record), time.monotonic() - started, cached=False)]

    if sources:
        as_task("crawl", work)
    else:
        run.outcome.outlets = {}


def extract(run: Run) -> list[Path]:
    """The files of articles, oldest first."""
    settings, archive = run.project.config.extract, Archive(run.project.pages)
    crawls = sorted(
        (
            (*each, source)
            for source in run.inputs.sources
            for each in archive.shards(source).items()
        ),
        key=lambda each: each[0],
    )

    def work() -> list[Artifact]:
        saved = [(run.inputs.pages, settings)] if run.inputs.pages else []
        crawled = map_stored(
            sharded.extract,
            [(shards, source, settings) for _, shards, source in crawls],
            [f"{source.outlet}, crawl {number}" for number, _, source in crawls],
        )
        if "crawl" in run.artifacts:
            latest = len(archive.crawls()) + 1
            pairs = zip(crawls, crawled, strict=True)
            _close_crawl(run, {s.url: made.tally for (n, _, s), made in pairs if n == latest})
        return [*map_stored(sharded.extract_files, saved), *crawled]

    if not (run.inputs.sources or run.inputs.pages):
        return []
    # Many small sources are worth worker processes together, though none is alone.
    is_large = "crawl" in run.artifacts and run.tally("crawl").rows_out > MANY_PAGES
    with parallel_config(n_jobs=-1 if is_large else 1):
        return [artifact / ROWS for artifact in as_task("extract", work)]


def clean(run: Run, articles: list[Path]) -> list[Path]:
    """The shards of the cleaned corpus."""
    run.reach("clean")
    if not articles:
        raise ConfliflowError(NO_TEXT)
    config = run.project.config
    cleaned = stages.clean(articles, config.clean, config.compute.shard_rows)
    if not cleaned.tally.rows_out:
        raise ConfliflowError(NO_TEXT)
    return sharded.shards_of(cleaned)


def keep_relevant(run: Run, shards: list[Path]) -> list[Path]:
    calls = [(shard, run.project.config.filter, LISTS) for shard in shards]
    filtered = as_task("filter", lambda: map_stored(sharded.filter, calls))
    if not run.tally("filter").rows_out:
        raise ConfliflowError(
            f"The corpus is empty: the filter kept none of {run.tally('filter').rows_in:,} "
            f"articles. See their hits in {filtered[0] / REJECTS}; the settings are under [filter]."
        )
    return [artifact / ROWS for artifact in filtered if artifact.tally.rows_out]


def write_coverage(run: Run) -> None:
    table = pq.read_table(
        sharded.shards_of(run.artifacts["clean"][0]), columns=["news_outlet", "date"]
    ).drop_null()
    days = Counter(zip(texts_of(table, "news_outlet"), texts_of(table, "date"), strict=True))
    write_table(run.project.output / COVERAGE, coverage(Archive(run.project.pages).crawls(), days))


def _title(sources: Sequence[Source]) -> str:
    return sources[0].outlet + (f" and {len(sources) - 1} more" if sources[1:] else "")


def _fetch_alone(
    sources: list[Source], archive: Archive, settings: CrawlSettings
) -> dict[str, Any]:
    with ExitStack() as stack:
        for source in sources:  # a worker of an earlier run may not have noticed its end yet
            stack.enter_context(locked(archive.folder(source), wait=-1))
        return fetch(sources, archive.root, settings)


def _close_crawl(run: Run, extracted: dict[str, Tally]) -> None:
    archive = Archive(run.project.pages)
    archive.close_crawl(dict(run.tally("crawl").figures), extracted)
    crawls, known = archive.crawls(), run.project.journal.outlets()
    run.outcome.outlets = problems(crawls)
    for url, problem in run.outcome.outlets.items():
        log.warning("%s", problem)
        if url not in known:  # once, and not on every day that an outlet stays down
            run.alert("outlet", problem)
    run.project.journal.write(run.outcome)
    show_outlets(run.project, crawls[-1]["sources"], run.outcome.outlets)
