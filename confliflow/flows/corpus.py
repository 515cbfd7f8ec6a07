"""The stages that feed the corpus. A crawl is never cached, and its pages are read only once."""

import time
from collections.abc import Generator
from pathlib import Path

from joblib import parallel_config

from confliflow.crawlers.archive import Archive
from confliflow.crawlers.fetch import fetch, tally_of
from confliflow.crawlers.health import alerts
from confliflow.flows import stages
from confliflow.flows.preflight import Inputs
from confliflow.flows.task import as_task, current_run
from confliflow.progress import log
from confliflow.project import Project
from confliflow.store import Artifact
from confliflow.tally import Tally

MANY_PAGES = 1000


def crawl_and_extract(project: Project, inputs: Inputs) -> Generator[str, None, list[Path]]:
    """Yield each stage's name when it is done, and return the files of articles, oldest first."""
    config, archive = project.config, Archive(project.pages)
    number = len(archive.crawls()) + 1
    fresh: dict[str, Tally] = {}

    def crawl() -> list[Artifact]:
        started = time.monotonic()
        tally = tally_of(fetch(inputs.sources, archive.root, config.crawl))
        return [Artifact(archive.root, tally, time.monotonic() - started, cached=False)]

    def extract() -> list[Artifact]:
        artifacts = [stages.extract_files(inputs.pages, config.extract)] if inputs.pages else []
        crawls = [
            (*each, source) for source in inputs.sources for each in archive.shards(source).items()
        ]
        for crawl_number, shards, source in sorted(crawls, key=lambda each: each[0]):
            artifacts.append(stages.extract(shards, source, config.extract))
            if crawl_number == number:
                fresh[source.url] = artifacts[-1].tally
        return artifacts

    crawled = as_task("crawl", crawl) if inputs.sources else []
    yield "crawl"

    # Many small sources are worth worker processes together, though none is alone.
    with parallel_config(n_jobs=-1 if crawled and crawled[0].tally.rows_out > MANY_PAGES else 1):
        extracted = as_task("extract", extract) if crawled or inputs.pages else []
    if crawled:
        archive.close_crawl(dict(crawled[0].tally.figures), fresh)
        for alert in alerts(archive.crawls()):
            current_run.get().alerts.append(alert)
            log.warning("%s", alert)
    yield "extract"
    return [artifact / stages.ROWS for artifact in extracted]
