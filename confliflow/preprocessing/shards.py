"""Cutting the corpus into shards that stay the same as it grows, so their work can be kept."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from confliflow.files import digest, short_hash
from confliflow.tables import texts_of, write_table

CRAWL_IN_ORIGIN = re.compile(r"(\d{6})-\d{4}\.warc\.gz$")  # as the archive names its files


def crawls_of(batch: pa.Table) -> list[int]:
    """The number of the crawl that brought each row, or 0 if none did."""
    matches = map(CRAWL_IN_ORIGIN.search, texts_of(batch, "origin"))
    return [int(match[1]) if match else 0 for match in matches]


def write_shards(batches: Iterable[pa.Table], rows: int, folder: Path) -> list[str]:
    """Write shards of about `rows` rows, and return their names in order.

    A shard begins with each crawl, and at each row whose id draws the lot. So a new crawl changes
    no earlier shard, and a row that is added or dropped changes only its own.
    """
    names = []
    for shard in _cut(batches, rows):
        write_table(path := folder / "shard.parquet", shard)
        names.append(path.rename(folder / f"{digest(path)[:16]}.parquet").name)
    return names


def _cut(batches: Iterable[pa.Table], rows: int) -> Iterator[pa.Table]:
    parts: list[pa.Table] = []
    last = None
    for batch in filter(len, batches):
        crawls = crawls_of(batch)
        begins = {
            place
            for place, (key, crawl) in enumerate(zip(texts_of(batch, "id"), crawls, strict=True))
            if crawl != (crawls[place - 1] if place else last)
            or int(short_hash("shard", key), 16) % rows == 0
        }
        for start, stop in pairwise(sorted({0, *begins, len(batch)})):
            if start in begins and parts:
                yield pa.concat_tables(parts)
                parts = []
            parts.append(batch[start:stop])
        last = crawls[-1]
    if parts:
        yield pa.concat_tables(parts)
