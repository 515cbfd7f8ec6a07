"""Writing Parquet, JSON Lines, CSV and xlsx, whole or not at all."""

import csv
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from confliflow.errors import ConfliflowError
from confliflow.files import Place, atomic_file, scratch_folder
from confliflow.tables.batches import BATCH_ROWS
from confliflow.tables.columns import as_text, common_schema, conform

FORMULA = re.compile(r"'*[=+\-@\t\r]")
NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


class Spool:
    """Batches parked on disk. They may differ in columns, and come back with one schema."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._schemas: list[pa.Schema] = []
        self.rows = 0

    def add(self, batch: pa.Table) -> None:
        with pa.ipc.new_file(str(self._folder / str(len(self._schemas))), batch.schema) as file:
            file.write(batch)
        self._schemas.append(batch.schema)
        self.rows += len(batch)

    def __iter__(self) -> Iterator[pa.Table]:
        """Yield at least one table. Equal rows come in equal batches, however they were added."""
        schema = common_schema(dict.fromkeys(self._schemas))
        waiting = schema.empty_table()
        for number in range(len(self._schemas)):
            with pa.OSFile(str(self._folder / str(number))) as file:
                batch = conform(pa.ipc.open_file(file).read_all(), schema)
            waiting = pa.concat_tables([waiting, batch])
            while len(waiting) > BATCH_ROWS:
                yield waiting[:BATCH_ROWS].combine_chunks()
                waiting = waiting[BATCH_ROWS:]
        yield waiting.combine_chunks()


def check_output(*places: Place | None) -> None:
    paths = [Path(place) for place in places if place is not None]
    for path in paths:
        if path.suffix.lower() not in WRITERS or path.is_dir():
            raise ConfliflowError(f"{path}: name an output file ending in {', '.join(WRITERS)}.")
    if len({path.resolve() for path in paths}) < len(paths):
        raise ConfliflowError(f"{paths[0]} is named for two outputs. Give each its own file.")


def check_new(out: Place) -> None:
    """For a table that people fill in."""
    if Path(out).exists():
        raise ConfliflowError(f"{out} exists, and may hold a coder's work. Name a new file.")


@contextmanager
def table_writer(place: Place | None) -> Iterator[Spool]:
    """Collect batches, and write them when the block succeeds. With no place, only count."""
    if place is None:
        yield _Counter(Path())
        return
    check_output(place)
    out = Path(place)
    with scratch_folder(out, "batches") as folder:
        spool = Spool(folder)
        yield spool
        with atomic_file(out) as path:
            WRITERS[out.suffix.lower()](spool, path)


def write_table(place: Place, table: pa.Table) -> None:
    with table_writer(place) as writer:
        writer.add(table)


class _Counter(Spool):
    def add(self, batch: pa.Table) -> None:
        self.rows += len(batch)


def _parquet(spool: Spool, path: Path) -> None:
    batches = iter(spool)
    first = next(batches)
    with pq.ParquetWriter(path, first.schema, compression="zstd") as file:
        file.write(first)
        for batch in batches:
            file.write(batch)


def _json_lines(spool: Spool, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        for batch in spool:
            for row in batch.to_pylist():
                file.write(json.dumps(row, ensure_ascii=False, default=str) + "\n")


def _csv(spool: Spool, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for number, batch in enumerate(spool):
            if number == 0:
                writer.writerow(map(_cell, batch.column_names))
            writer.writerows(map(_cell, row.values()) for row in batch.to_pylist())


def _cell(value: Any) -> str | None:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    if isinstance(value, str) and FORMULA.match(value) and not NUMBER.fullmatch(value):
        return "'" + value
    return as_text(value)


def _xlsx(spool: Spool, path: Path) -> None:
    import xlsxwriter

    as_typed = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    with xlsxwriter.Workbook(path, {"constant_memory": True, **as_typed}) as book:
        sheet, names = book.add_worksheet(), next(iter(spool)).column_names
        sheet.freeze_panes(1, 0)
        wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        for place, name in enumerate(names):
            sheet.set_column(place, place, 100 if name == "text" else 18, wrapped)
        rows = (row.values() for batch in spool for row in batch.to_pylist())
        for number, row in enumerate(chain([names], rows)):
            for place, cell in enumerate(row):
                is_number = isinstance(cell, float) or (isinstance(cell, int) and abs(cell) < 1e15)
                write = sheet.write if is_number else sheet.write_string
                if cell is not None and write(number, place, cell if is_number else as_text(cell)):
                    raise ConfliflowError(
                        f"{path.name}, row {number + 1}: a workbook holds a million rows, and "
                        "32,767 characters in a cell. Write a .csv file."
                    )


WRITERS = {".parquet": _parquet, ".jsonl": _json_lines, ".csv": _csv, ".xlsx": _xlsx}
