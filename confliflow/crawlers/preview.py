"""A first look at a source, before it goes into a project."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from confliflow.crawlers.archive import Archive
from confliflow.crawlers.extract import Row, read_articles
from confliflow.crawlers.fetch import fetch
from confliflow.crawlers.walk import OVER_LIMIT
from confliflow.settings import CrawlSettings, ExtractSettings, Source

ARTICLES = 5


@dataclass(frozen=True)
class Preview:
    rows: list[Row]  # one with a `reason` would be rejected
    skipped: dict[str, int]
    problem: str | None


def preview(source: Source, settings: CrawlSettings = CrawlSettings()) -> Preview:
    """Fetch and read five of the source's articles. Nothing is kept."""
    with tempfile.TemporaryDirectory() as folder:
        (report,) = fetch([source], Path(folder), replace(settings, max_pages=ARTICLES))["sources"]
        shards = Archive(Path(folder)).shards(source).get(1, [])
        rows = list(read_articles(((shard, source) for shard in shards), ExtractSettings()))
    skipped = {reason: n for reason, n in report["rejected"].items() if reason != OVER_LIMIT}
    return Preview(rows, skipped, report["problem"] if len(rows) < ARTICLES else None)
