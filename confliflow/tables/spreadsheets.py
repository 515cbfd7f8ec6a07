"""CSV, TSV and workbooks as people save them: any separator, a title, empty rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from confliflow.errors import ConfliflowError
from confliflow.files import kind_of
from confliflow.tables.batches import in_batches
from confliflow.tables.columns import ALIASES, find_column, with_names
from confliflow.tables.limits import MAX_CELL_CHARACTERS, check_width
from confliflow.tables.workbooks import read_sheets
from confliflow.text_files import read_lines

HEADER_WITHIN_ROWS = 20
MAX_HEADER_CHARACTERS = 100_000
SEPARATORS = ",;\t|"
ESCAPED_FORMULA = re.compile(r"'+[=+\-@\t\r]")
USUAL_NAMES = (*ALIASES, "id", "who", "what", "where", "labels", "tokens", "tags")

csv.field_size_limit(MAX_CELL_CHARACTERS)


class Fit(NamedTuple):
    """How much a row looks like the header."""

    needed: int
    usual: int


def read_delimited(path: Path, needs: Sequence[str]) -> Iterator[pa.Table]:
    lines = read_lines(path)
    head = list(islice(lines, HEADER_WITHIN_ROWS)) or [""]

    def fit(separator: str) -> tuple[Fit, int]:
        rows = [next(csv.reader([n[:MAX_HEADER_CHARACTERS]], delimiter=separator)) for n in head]
        return max(_fit(row, needs) for row in rows), len(_header(rows, needs))

    usual = "\t" if kind_of(path) == ".tsv" else ","
    by_number = usual == "\t" and _are_numbers(needs)
    separator = usual if by_number else max(usual + SEPARATORS, key=fit)
    rows = csv.reader(chain(head, lines), delimiter=separator, strict=True)
    try:
        yield from _grid(rows, needs, path)
    except csv.Error as error:
        raise ConfliflowError(
            f"{path}, line {rows.line_num}: {error}. Look for a stray quotation mark."
        ) from None


def read_workbook(path: Path, needs: Sequence[str]) -> Iterator[pa.Table]:
    """The first sheet that has the most of the needed columns."""

    def fit(rows: list[list[str]]) -> tuple[int, bool]:
        own = _fit(_header(rows, needs), needs)
        return own.needed, own.usual > 0

    return _grid(iter(max(read_sheets(path), key=fit)), needs, path)


def _are_numbers(needs: Sequence[str]) -> bool:
    return bool(needs) and all(re.fullmatch(r"[1-9]\d?", name) for name in needs)


def _fit(row: list[str], needs: Sequence[str]) -> Fit:
    return Fit(*(sum(bool(find_column(n, row)) for n in names) for names in (needs, USUAL_NAMES)))


def _header(rows: list[list[str]], needs: Sequence[str]) -> list[str]:
    """The row that fits best. One above it is passed over only if it is narrower, as titles are."""
    head = rows[:HEADER_WITHIN_ROWS] or [[]]
    fits = [_fit(row, needs) for row in head]
    best = max(range(len(head)), key=lambda place: (fits[place], any(head[place])))
    return next(
        row
        for row, fit in zip(head, fits, strict=True)
        if fit.needed == fits[best].needed and _width(row) >= _width(head[best])
    )


def _grid(rows: Iterator[list[str]], needs: Sequence[str], path: Path) -> Iterator[pa.Table]:
    head = list(islice(rows, HEADER_WITHIN_ROWS)) or [[]]
    check_width(max(map(_width, head)), path)
    place = head.index(_header(head, needs))
    if _are_numbers(needs):
        numbers = [str(n + 1) for n in range(max(map(len, head)))]
        # Such a file has no header, unless it is an output of ours that kept the numbers.
        head, place = (head if head[0][:2] == numbers[:2] else [numbers, *head]), 0
    header = [name.strip() for name in head[place]]
    with_names(pa.table({name: [] for name in header}), needs, path)
    if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
        raise ConfliflowError(f"{path} has two columns named {repeated[0]!r}. Rename one.")
    numbered = enumerate(chain(head[place + 1 :], rows), place + 2)
    for batch in in_batches((n, row) for n, row in numbered if any(map(str.strip, row))):
        for number, row in batch:
            if any(row[len(header) :]):
                raise ConfliflowError(
                    f"{path}, row {number}: {len(row)} cells under {len(header)} headings. "
                    "Put quotation marks around text that holds the separator."
                )
        columns = {}
        for index, name in enumerate(header):
            cells = [_unescape(row[index]) if index < len(row) else None for _, row in batch]
            # An unnamed first column is the row number that pandas and R write.
            if name or (index and any(cells)):
                columns[name or f"column_{index + 1}"] = pa.array(cells, pa.string())
        yield pa.table(columns)


def _width(row: list[str]) -> int:
    """Excel may pad a row with thousands of empty cells."""
    return len(row) - row.count("")


def _unescape(cell: str) -> str | None:
    return cell[1:] if ESCAPED_FORMULA.match(cell) else cell or None
