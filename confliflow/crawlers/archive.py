"""Raw pages, kept as WARC. A page counts as fetched only once its shard is in place.

pages/crawls.json                  the format, and how each finished crawl went
pages/<source>/000003-0001.warc.gz the first shard of the third crawl; never changed
pages/<source>/000003-0001.urls    its addresses
pages/<source>/memory.json         what to retry, and what need not be read again
"""

import gzip
import io
import json
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from warcio import ArchiveIterator, StatusAndHeaders, WARCWriter
from warcio.exceptions import ArchiveLoadFailed

from confliflow.errors import ConfliflowError
from confliflow.files import (
    atomic_file,
    kind_of,
    open_bytes,
    read_versioned,
    short_hash,
    write_json,
)
from confliflow.settings import Source, outlet_of
from confliflow.tally import Tally

FORMAT = 1
SHARD_BYTES = 16_000_000
SHARD_SECONDS = 120
MAX_PAGE_BYTES = 30_000_000
LISTED_DATE = "Confliflow-Listed-Date"
PAGE_RECORDS = ("response", "resource", "revisit")
PAGE_KINDS = (".html", ".htm", ".pdf", ".warc")


@dataclass(frozen=True)
class Page:
    body: bytes
    url: str | None = None
    content_type: str = ""
    fetched_at: str | None = None
    listed_date: str | None = None  # from the feed or news sitemap that led here
    origin: str | None = None
    fault: str | None = None  # why the body is not the page


@dataclass
class Memory:
    """What one crawl of a source leaves for the next."""

    # The source's settings when it was last walked to its end. Only then may a crawl stop early.
    walked: str | None = None
    sitemaps: dict[str, str] = field(default_factory=dict)  # their dates of change
    failures: dict[str, int] = field(default_factory=dict)  # crawls in which a page failed
    aliases: list[str] = field(default_factory=list)  # addresses that redirect to a kept page


@dataclass(frozen=True)
class Archive:
    root: Path

    def crawls(self) -> list[dict[str, Any]]:
        path = self.root / "crawls.json"
        return read_versioned(path, FORMAT)["crawls"] if path.exists() else []

    def close_crawl(self, record: dict[str, Any], extracted: Mapping[str, Tally]) -> None:
        """Record a crawl, with what its pages yielded by source. Until then, crawls continue it."""
        reports = []
        for report in record["sources"]:
            tally = extracted.get(report["url"], Tally(0, 0))
            unwanted = sum(n for why, n in tally.rejected.items() if why.startswith("outside"))
            reports.append(report | {"read": tally.rows_in, "readable": tally.rows_out + unwanted})
        crawls = [*self.crawls(), record | {"sources": reports}]
        write_json(self.root / "crawls.json", {"format": FORMAT, "crawls": crawls})

    def folder(self, source: Source) -> Path:
        name = re.sub(r"[^a-z0-9.]+", "-", outlet_of(source.url))
        return self.root / f"{name}-{short_hash(source.url.rstrip('/'))[:8]}"

    def shards(self, source: Source) -> dict[int, list[Path]]:
        """The source's shards, by the number of their crawl."""
        found: dict[int, list[Path]] = {}
        for path in sorted(self.folder(source).glob("*.warc.gz")):
            found.setdefault(int(path.name.partition("-")[0]), []).append(path)
        return found

    def fetched(self, sources: Sequence[Source]) -> Iterator[str]:
        for source in sources:
            yield from self.memory(source).aliases
            for shard in self.folder(source).glob("*.warc.gz"):
                yield from _url_list(shard).read_text("utf-8").split()

    def memory(self, source: Source) -> Memory:
        path = self.folder(source) / "memory.json"
        return Memory(**json.loads(path.read_text("utf-8"))) if path.exists() else Memory()

    def remember(self, source: Source, memory: Memory) -> None:
        write_json(self.folder(source) / "memory.json", asdict(memory))


class ShardWriter:
    def __init__(self, archive: Archive, source: Source) -> None:
        self._folder = archive.folder(source)
        self._crawl = len(archive.crawls()) + 1
        self._shards = len(archive.shards(source).get(self._crawl, ()))
        self._start()

    def _start(self) -> None:
        self._records = io.BytesIO()
        self._urls: list[str] = []
        self._opened = time.monotonic()

    def add(self, url: str, body: bytes, content_type: str, listed_date: str | None) -> None:
        record = io.BytesIO()
        writer = WARCWriter(record, gzip=False)
        listed = {LISTED_DATE: " ".join(listed_date.split())} if listed_date else {}
        headers = StatusAndHeaders("200 OK", [("Content-Type", content_type)], "HTTP/1.1")
        writer.write_record(
            writer.create_warc_record(
                url, "response", io.BytesIO(body), len(body), "", listed, http_headers=headers
            )
        )
        # warcio compresses at level 9, which costs more than fetching the page.
        self._records.write(gzip.compress(record.getvalue(), 3))
        self._urls.append(url)
        if self._records.tell() > SHARD_BYTES or time.monotonic() - self._opened > SHARD_SECONDS:
            self.commit()

    def commit(self) -> None:
        if self._urls:
            self._shards += 1
            shard = self._folder / f"{self._crawl:06}-{self._shards:04}.warc.gz"
            with atomic_file(_url_list(shard)) as path:
                path.write_text("\n".join(self._urls), "utf-8")
            with atomic_file(shard) as path:
                path.write_bytes(self._records.getvalue())
        self._start()


def _url_list(shard: Path) -> Path:
    return shard.with_name(shard.name.removesuffix(".warc.gz") + ".urls")


def read_pages(path: Path, origin: str) -> Iterator[Page]:
    """The pages of a WARC file, or one saved page. Reading stops just past the size limit."""
    try:
        with open_bytes(path) as file:
            if kind_of(path) != ".warc":
                yield Page(file.read(MAX_PAGE_BYTES + 1), origin=origin)
                return
            for record in ArchiveIterator(file):
                url = record.rec_headers["WARC-Target-URI"] or ""
                if record.rec_type in PAGE_RECORDS and url.startswith("http"):
                    yield _page_of(record, url, origin)
    except (ArchiveLoadFailed, gzip.BadGzipFile, EOFError, ValueError) as error:
        raise ConfliflowError(f"{path} is damaged: {' '.join(str(error).split())[:200]}") from None


def _page_of(record: Any, url: str, origin: str) -> Page:
    """A `resource` record has no HTTP headers, and a `revisit` record no body."""
    headers = record.http_headers or record.rec_headers
    status = record.http_headers.get_statuscode() if record.http_headers else "200"
    faults = {
        f"HTTP {status}": status != "200",
        "unchanged since an earlier capture": record.rec_type == "revisit",
        "cut short in the archive": record.rec_headers["WARC-Truncated"],
    }
    return Page(
        body=record.content_stream().read(MAX_PAGE_BYTES + 1),
        url=url,
        content_type=headers["Content-Type"] or "",
        fetched_at=record.rec_headers["WARC-Date"],
        listed_date=record.rec_headers[LISTED_DATE],
        origin=origin,
        fault=next((fault for fault, holds in faults.items() if holds), None),
    )
