"""Reading tables in batches, with the columns that the caller needs."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from confliflow.errors import ConfliflowError
from confliflow.files import Places, find_files, kind_of
from confliflow.tables.batches import BATCH_ROWS
from confliflow.tables.columns import concat, with_names
from confliflow.tables.json_rows import read_json
from confliflow.tables.limits import check_batch
from confliflow.tables.spreadsheets import read_delimited, read_workbook
from confliflow.tables.workbooks import WORKBOOK_KINDS


def _read_parquet(path: Path, needs: Sequence[str]) -> Iterator[pa.Table]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        if not file.metadata.num_rows:
            yield file.schema_arrow.empty_table()
        for batch in file.iter_batches(BATCH_ROWS):
            yield pa.Table.from_batches([batch]).replace_schema_metadata()


READERS = {
    ".parquet": _read_parquet,
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    **dict.fromkeys((".csv", ".tsv"), read_delimited),
    **dict.fromkeys(WORKBOOK_KINDS, read_workbook),
}
TABLE_KINDS = tuple(READERS)


def read_batches(path: Path, needs: Sequence[str] = ("text",)) -> Iterator[pa.Table]:
    """Yield at least one table, with the columns in `needs` under exactly those names."""
    rows = 0
    try:
        for batch in READERS[kind_of(path)](path, needs):
            check_batch(batch, rows, path)
            rows += len(batch)
            yield with_names(batch, needs, path)
    except UnicodeError as error:
        raise ConfliflowError(f"{path} holds text that is not valid Unicode: {error}") from None
    except pa.ArrowException as error:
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
