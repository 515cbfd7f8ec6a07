"""The labels, places and dates of a coded table. Each distinct cell is parsed only once."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse

from confliflow.dates import day_order, read_cell
from confliflow.errors import ConfliflowError
from confliflow.files import Place, find_files, kind_of
from confliflow.labels import FLAGS, kind_of_cells, parse_cell, read_flags, refuse_stray_values
from confliflow.settings import DateOrder
from confliflow.tables import TABLE_KINDS, find_column, read_batches
from confliflow.tables.columns import concat
from confliflow.words import spelling_key

LIST_MARK = "\x1f"


def one_table(place: Place) -> Path:
    if Path(place).is_dir():
        raise ConfliflowError(f"{place} is a folder. Name one table.")
    return find_files(place, TABLE_KINDS)[0]


def read_columns(path: Path, needs: Sequence[str], optional: Sequence[str] = ()) -> pa.Table:
    """Only these columns, under these names, so that article text is never held in memory."""
    return concat(list(column_batches(path, needs, optional)))


def column_batches(
    path: Path, needs: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[pa.Table]:
    def narrowed(batch: pa.Table) -> pa.Table:
        found = {name: find_column(name, batch.column_names) for name in (*needs, *optional)}
        return pa.table({name: batch[own] for name, own in found.items() if own})

    batches = read_batches(path, needs)
    first = narrowed(next(batches))
    if kind_of(path) != ".parquet" or not len(first):
        yield first
        yield from map(narrowed, batches)
        return
    with pq.ParquetFile(path) as file:
        own = {find_column(name, file.schema_arrow.names) for name in first.column_names}
        for batch in file.iter_batches(columns=list(own)):
            yield narrowed(pa.Table.from_batches([batch]))


def distinct(values: pa.ChunkedArray) -> tuple[list[Any], np.ndarray]:
    """The different cells of a column, and for each row which of them it holds."""
    is_list = pa.types.is_list(values.type) or pa.types.is_large_list(values.type)
    if is_list:
        values = pc.binary_join(values.cast(pa.list_(pa.string())), LIST_MARK)
    encoded = values.cast(pa.string()).combine_chunks().dictionary_encode("encode")
    cells = encoded.dictionary.to_pylist()
    if is_list:
        cells = [None if cell is None else cell.split(LIST_MARK) for cell in cells]
    return cells, encoded.indices.to_numpy()


@dataclass(frozen=True)
class LabelColumn:
    """A column of names, lists or 0/1. The one label of a 0/1 column is the column's name."""

    name: str
    is_flag: bool
    cells: list[tuple[str, ...] | None]  # the distinct ones; None is "not coded"
    cell_of: np.ndarray

    def __getitem__(self, row: int) -> tuple[str, ...] | None:
        return self.cells[int(self.cell_of[row])]

    @property
    def labels(self) -> list[str]:
        if self.is_flag:
            return [self.name]
        return sorted({label for cell in self.cells for label in cell or ()})

    @property
    def is_coded(self) -> np.ndarray:
        return np.array([cell is not None for cell in self.cells], bool)[self.cell_of]

    def matrix(self, labels: Sequence[str]) -> sparse.csr_array:
        """Rows by `labels`, true where the row has the label."""
        number = {spelling_key(label): place for place, label in enumerate(labels)}
        given = [[number[spelling_key(label)] for label in cell or ()] for cell in self.cells]
        places = np.array([place for cell in given for place in cell], int)
        starts = np.cumsum([0, *map(len, given)])
        shape = (len(given), len(labels))
        return sparse.csr_array((np.ones(len(places), bool), places, starts), shape)[self.cell_of]


def read_label_column(table: pa.Table, name: str, path: Path, flags: bool = True) -> LabelColumn:
    """With `flags` off, 0 and 1 are names, as they are in a column of district numbers."""
    try:
        written, cell_of = distinct(table[name])
    except pa.ArrowException:
        raise ConfliflowError(f"{path}: {name!r} holds neither names, lists nor 0 and 1.") from None
    first_rows = np.unique(cell_of, return_index=True)[1] + 1
    parsed = [
        parse_cell(cell, path, row, name) for cell, row in zip(written, first_rows, strict=True)
    ]
    if not flags and all(len(cell) == 2 for cell in written if cell):
        # Among country codes, NA is Namibia and not R's blank.
        parsed = ["NA" if was == "NA" else cell for was, cell in zip(written, parsed, strict=True)]
    if flags and kind_of_cells(parsed) == "flags":
        given = read_flags(parsed, path, name)
        return LabelColumn(name, True, [None if f is None else (name,) * f for f in given], cell_of)
    if flags:
        refuse_stray_values(parsed, np.bincount(cell_of), first_rows, path, name)
    lists = [[cell] if isinstance(cell, str) else cell for cell in parsed]
    uses: Counter[str] = Counter()
    for cell, rows in zip(lists, np.bincount(cell_of), strict=True):
        uses.update(dict.fromkeys(cell or (), rows))
    spelt = {spelling_key(label): label for label in sorted(uses, key=lambda u: (uses[u], u))}
    cells = [
        None if cell is None else tuple(dict.fromkeys(spelt[spelling_key(label)] for label in cell))
        for cell in lists
    ]
    return LabelColumn(name, False, cells, cell_of)


def is_true(table: pa.Table, name: str) -> np.ndarray:
    """A 0/1 column such as `trained_on`, all false if the table lacks it."""
    if name not in table.column_names:
        return np.zeros(len(table), bool)
    cells, cell_of = distinct(table[name])
    return np.array([FLAGS.get(str(cell).strip().lower(), 0) for cell in cells], bool)[cell_of]


def read_dates(
    values: pa.ChunkedArray, path: Path, order: DateOrder | None
) -> tuple[list[str | None], np.ndarray]:
    """The distinct dates, as `YYYY-MM-DD`, `YYYY-MM` or None, and each row's place among them."""
    # Times of day would make every cell distinct.
    days = pc.replace_substring_regex(values.cast(pa.string()), r"[T ]\d\d?:\d\d(:\d\d)?\S*$", "")
    written, cell_of = distinct(pc.utf8_trim_whitespace(days))
    day_first = day_order(written, path) if order is None else order == "day-first"
    return [cell and _read_date(cell, day_first) for cell in written], cell_of


def _read_date(written: str, day_first: bool | None) -> str | None:
    if re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", written):
        return written
    day = read_cell(written, day_first)
    return str(day) if day else None


def check_apart(out: Place | None, *inputs: Place | None) -> None:
    if out and Path(out).resolve() in {Path(place).resolve() for place in inputs if place}:
        raise ConfliflowError(f"{out} is also an input, and would be lost. Name another output.")
