"""Cutting the corpus into shards that stay the same as it grows, so their work can be kept."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from confliflow.files import digest, short_hash
from confliflow.tables import TABLE_KINDS, texts_of, write_table

CRAWL_IN_ORIGIN = re.compile(r"(\d{6})-\d{4}\.warc\.gz$")  # as the archive names its files
SIZEABLE = 0.02  # of a shard; a folder of one-row tables must not give a shard for each


def crawls_of(batch: pa.Table) -> list[int]:
    """The number of the crawl that brought each row, or 0 if none did."""
    matches = map(CRAWL_IN_ORIGIN.search, texts_of(batch, "origin"))
    return [int(match[1]) if match else 0 for match in matches]


def write_shards(batches: Iterable[pa.Table], rows: int, folder: Path) -> list[str]:
    """Write shards of about `rows` rows, and return their names in order.

    A shard begins with each crawl, with each table that follows a sizeable one, and at each row
    whose id draws the lot. So a new crawl or table changes no large earlier shard, and a row that
    is added or dropped changes only its own.
    """
    names = []
    for shard in _cut(batches, rows):
        write_table(path := folder / "shard.parquet", shard)
        names.append(path.rename(folder / f"{digest(path)[:16]}.parquet").name)
    return names


@dataclass
class _Beginnings:
    """Is shown the rows in order, and says which begin a shard."""

    rows: int
    crawl: int = 0
    size: int = 0  # of the shard so far
    tables: set[str] = field(default_factory=set)

    def __call__(self, key: str, crawl: int, origin: str) -> bool:
        is_new_table = origin.lower().endswith(TABLE_KINDS) and origin not in self.tables
        if is_new_table:
            self.tables.add(origin)
        begins = (
            crawl != self.crawl
            or (is_new_table and self.size >= SIZEABLE * self.rows)
            or int(short_hash("shard", key), 16) % self.rows == 0
        )
        self.crawl, self.size = crawl, 1 if begins else self.size + 1
        return begins


def _cut(batches: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    parts: list[pa.Table] = []
    begins_shard = _Beginnings(rows)
    for batch in filter(len, batches):
        marks = zip(texts_of(batch, "id"), crawls_of(batch), texts_of(batch, "origin"), strict=True)
        begins = {place for place, mark in enumerate(marks) if begins_shard(*mark)}
        for start, stop in pairwise(sorted({0, *begins, len(batch)})):
            if start in begins and parts:
                yield pa.concat_tables(parts)
                parts = []
            parts.append(batch[start:stop])
    if parts:
        yield pa.concat_tables(parts)
