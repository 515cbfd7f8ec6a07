"""Reading Parquet, JSON, CSV, TSV and xlsx as people save them."""

import csv
import gzip
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from confliflow.errors import ConfliflowError, suggest
from confliflow.files import Places, decode, find_files, kind_of
from confliflow.tables import label_studio
from confliflow.tables.columns import as_array, concat, find_column

T = TypeVar("T")

TABLE_KINDS = (".parquet", ".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx")
BATCH_ROWS = 2048
MAX_CELL_CHARACTERS = 10_000_000
# Larger files come from programs, not spreadsheets: they are streamed, as UTF-8.
MAX_DECODED_BYTES = 100_000_000
HEADER_WITHIN_ROWS = 20
MAX_HEADER_CHARACTERS = 100_000
LONGEST_NAME = 80
SEPARATORS = ",;\t|"
ESCAPED_FORMULA = re.compile(r"'+[=+\-@\t\r]")

csv.field_size_limit(MAX_CELL_CHARACTERS)


def read_batches(path: Path, needs: Sequence[str] = ("text",)) -> Iterator[pa.Table]:
    """Yield at least one table, with the columns in `needs` under exactly those names."""
    reader = {".parquet": _parquet, ".csv": _delimited, ".tsv": _delimited, ".xlsx": _xlsx}
    try:
        for batch in reader.get(kind_of(path), _json)(path, needs):
            yield _with_names(batch, needs, path)
    except UnicodeError:
        raise ConfliflowError(f"{path} is not valid UTF-8. Save it as UTF-8.") from None
    except (pa.ArrowException, gzip.BadGzipFile, EOFError) as error:
        raise ConfliflowError(f"{path} is damaged or not a {kind_of(path)} file: {error}") from None


def read_tables(places: Places, needs: Sequence[str] = ("text",)) -> Iterator[pa.Table]:
    """The batches of several files or folders. Every header is checked before the first batch."""
    first, *others = find_files(places, TABLE_KINDS)
    for path in others:
        next(read_batches(path, needs))
    batches = read_batches(first, needs)
    return chain([next(batches)], batches, *(read_batches(path, needs) for path in others))


def read_table(places: Places, needs: Sequence[str] = ("text",)) -> pa.Table:
    return concat(list(read_tables(places, needs)))


def in_batches(rows: Iterable[T], size: int = BATCH_ROWS) -> Iterator[list[T]]:
    """Lists of up to `size` rows; one empty list if there are no rows."""
    rows = iter(rows)
    yield list(islice(rows, size))
    while batch := list(islice(rows, size)):
        yield batch


def _with_names(table: pa.Table, needs: Sequence[str], path: Path) -> pa.Table:
    for wanted in needs:
        found = find_column(wanted, table.column_names)
        if found is None:
            hint = suggest(wanted, table.column_names) if table.num_columns else "It is empty."
            if max(map(len, table.column_names), default=0) > LONGEST_NAME:
                hint = "If it has no header, name its columns by number: --text 1 --label 2 3."
            raise ConfliflowError(f"{path} has no column {wanted!r}. {hint}")
        table = table.rename_columns({found: wanted})
    return table


def open_text(path: Path) -> IO[str]:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig", newline="")
    if path.stat().st_size > MAX_DECODED_BYTES:
        return path.open(encoding="utf-8-sig", newline="")
    return io.StringIO(decode(path.read_bytes()), newline="")


def _parquet(path: Path, needs: Sequence[str]) -> Iterator[pa.Table]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        if not file.metadata.num_rows:
            yield file.schema_arrow.empty_table()
        for batch in file.iter_batches(BATCH_ROWS):
            yield pa.Table.from_batches([batch]).replace_schema_metadata()


def _json(path: Path, needs: Sequence[str]) -> Iterator[pa.Table]:
    names: dict[str, None] = {}
    for batch in in_batches(json_rows(path)):
        names |= dict.fromkeys(chain.from_iterable(batch) if batch else needs)
        yield pa.table({name: as_array([row.get(name) for row in batch]) for name in names})


def json_rows(path: Path) -> Iterator[dict[str, Any]]:
    """JSON Lines, or one JSON list, such as an export of Label Studio."""

    def parse(text: str, first_line: int) -> Any:
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            line = first_line + getattr(error, "lineno", 1) - 1
            raise ConfliflowError(f"{path}, line {line}: not valid JSON ({error}).") from None

    def checked(row: Any, where: str) -> dict[str, Any]:
        if not isinstance(row, dict):
            raise ConfliflowError(f"{path}, {where}: expected one JSON object for each row.")
        return row

    with open_text(path) as file:
        lines = ((number, line.rstrip()) for number, line in enumerate(file, 1) if line.strip())
        for place, (number, line) in enumerate(lines):
            if place or kind_of(path) != ".json" or not line.lstrip().startswith("["):
                yield checked(parse(line, number), f"line {number}")
                continue
            items = parse(f"{line}\n{file.read()}", number)
            rows = [checked(item, f"item {count}") for count, item in enumerate(items, 1)]
            are_tasks = all(map(label_studio.is_task, rows))
            yield from (
                label_studio.rows_of(rows) if are_tasks else map(label_studio.shortened, rows)
            )


def _delimited(path: Path, needs: Sequence[str]) -> Iterator[pa.Table]:
    with open_text(path) as file:
        head = list(islice(file, HEADER_WITHIN_ROWS))

        def fit(separator: str) -> tuple[int, int]:
            lines = (
                csv.reader([line[:MAX_HEADER_CHARACTERS]], delimiter=separator) for line in head
            )
            return _header([next(line) for line in lines], needs)[0]

        usual = "\t" if kind_of(path) == ".tsv" else ","
        by_number = usual == "\t" and _are_numbers(needs)
        separator = usual if by_number else max(usual + SEPARATORS, key=fit)
        rows = csv.reader(chain(head, file), delimiter=separator, strict=True)
        try:
            yield from _grid(rows, needs, path)
        except csv.Error as error:
            raise ConfliflowError(
                f"{path}, line {rows.line_num}: {error}. Look for a stray quotation mark."
            ) from None


def _xlsx(path: Path, needs: Sequence[str]) -> Iterator[pa.Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    def as_typed(cell: Any) -> str:
        if isinstance(cell, float) and cell.is_integer():
            return str(int(cell))
        if isinstance(cell, datetime) and cell.time() == time():
            return str(cell.date())
        return str(cell)

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                [
                    list(map(as_typed, row))
                    for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python()
                ]
                for name in book.sheet_names
            ]
    except CalamineError as error:
        raise ConfliflowError(f"{path} is damaged or not an .xlsx file: {error}") from None
    return _grid(iter(max(sheets, key=lambda rows: _header(rows, needs)[0][0])), needs, path)


def _are_numbers(needs: Sequence[str]) -> bool:
    return bool(needs) and all(re.fullmatch(r"[1-9]\d?", name) for name in needs)


def _header(rows: list[list[str]], needs: Sequence[str]) -> tuple[tuple[int, int], int]:
    """The fit and place of the header: the first row that names the most needed columns."""
    found = [
        sum(find_column(wanted, row) is not None for wanted in needs)
        for row in rows[:HEADER_WITHIN_ROWS]
    ]
    place = found.index(max(found)) if found else 0
    return ((found[place], len(rows[place])) if found else (0, 0)), place


def _grid(rows: Iterator[list[str]], needs: Sequence[str], path: Path) -> Iterator[pa.Table]:
    head = list(islice(rows, HEADER_WITHIN_ROWS)) or [[]]
    place = _header(head, needs)[1]
    if _are_numbers(needs):
        numbers = [str(n + 1) for n in range(max(map(len, head)))]
        # Such a file has no header, unless it is an output of ours that kept the numbers.
        head, place = (head if head[0][:2] == numbers[:2] else [numbers, *head]), 0
    header = [name.strip() for name in head[place]]
    _with_names(pa.table({name: [] for name in header}), needs, path)
    if repeated := [name for name in header if name and header.count(name) > 1]:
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


def _unescape(cell: str) -> str | None:
    return cell[1:] if ESCAPED_FORMULA.match(cell) else cell or None
