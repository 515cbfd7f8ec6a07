"""Running the spider, to add the sources' new pages to an archive."""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from subprocess import PIPE
from typing import Any

from confliflow.crawlers.urls import site_of
from confliflow.errors import ConfliflowError
from confliflow.progress import meter
from confliflow.settings import CrawlSettings, Source
from confliflow.tally import Tally


@dataclass(frozen=True)
class Order:
    sources: tuple[Source, ...]
    settings: CrawlSettings
    archive: Path
    parent: int


def fetch(sources: Sequence[Source], archive: Path, settings: CrawlSettings) -> dict[str, Any]:
    """Crawl, and return the record to close the crawl with: its time, and each source's report."""
    order = json.dumps(asdict(Order(tuple(sources), settings, archive, os.getpid())), default=str)
    command = [sys.executable, "-P", "-m", "confliflow.crawlers.spider"]
    news: dict[str, Any] = {"pages": 0, "reports": [], "error": "its process ended"}
    with (
        subprocess.Popen(
            command, stdin=PIPE, stdout=PIPE, text=True, start_new_session=True
        ) as spider,
        meter("crawling", "pages") as advance,
    ):
        assert spider.stdin and spider.stdout
        try:
            with spider.stdin:
                spider.stdin.write(order)
            for told in map(json.loads, spider.stdout):
                if "share" in told:
                    advance(told["share"], told["pages"] - news["pages"])
                news |= told
        finally:
            spider.kill()
    if len(news["reports"]) != len(sources):
        raise ConfliflowError(
            f"The crawl stopped early: {news['error']}. Its pages are kept: run it again to go on."
        )
    return {"time": datetime.now(UTC).isoformat(timespec="seconds"), "sources": news["reports"]}


def deal_sources(sources: Sequence[Source], hands: int) -> list[list[Source]]:
    """Up to `hands` groups that share no site, so that one spider paces each site."""
    sites: dict[object, list[Source]] = {}
    for source in sources:
        sites.setdefault(site_of(source.url), []).append(source)
    groups = list(sites.values())
    return [list(chain(*groups[hand::hands])) for hand in range(min(hands, len(groups)))]


def tally_of(record: dict[str, Any]) -> Tally:
    """Links to articles in, new pages out."""
    pages = sum(report["pages"] for report in record["sources"])
    rejected = sum((Counter(report["rejected"]) for report in record["sources"]), Counter())
    return Tally(pages + rejected.total(), pages, rejected, record)
