"""Rows, a few at a time."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

BATCH_ROWS = 2048


def in_batches(rows: Iterable[T], size: int = BATCH_ROWS) -> Iterator[list[T]]:
    """Lists of up to `size` rows; one empty list if there are no rows."""
    rows = iter(rows)
    yield list(islice(rows, size))
    while batch := list(islice(rows, size)):
        yield batch
