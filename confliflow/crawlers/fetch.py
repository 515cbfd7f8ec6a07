"""Running the spider, to add the sources' new pages to an archive."""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from confliflow.errors import ConfliflowError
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
    spider = subprocess.run(
        command, input=order, stdout=subprocess.PIPE, text=True, check=False, start_new_session=True
    )
    reports = json.loads(spider.stdout) if spider.returncode == 0 else []
    if len(reports) != len(sources):
        raise ConfliflowError("The crawl stopped early. Its pages are kept: run it again to go on.")
    return {"time": datetime.now(UTC).isoformat(timespec="seconds"), "sources": reports}


def tally_of(record: dict[str, Any]) -> Tally:
    """Links to articles in, new pages out."""
    pages = sum(report["pages"] for report in record["sources"])
    rejected = sum((Counter(report["rejected"]) for report in record["sources"]), Counter())
    return Tally(pages + rejected.total(), pages, rejected, record)
