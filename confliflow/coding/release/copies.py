"""A table as CSV, Parquet and Stata."""

import json
from datetime import datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from confliflow.coding.schemas import NAMES, Columns
from confliflow.errors import ConfliflowError
from confliflow.tables import column, read_table, write_table

# Stata files hold the time of writing, which would give equal tables different checksums.
STATA_TIME = datetime(2000, 1, 1)
STATA_WIDEST_TEXT = 100  # longer text is stored once, and not padded in every row


def read_typed(path: Path, columns: Columns, needs: list[str]) -> pa.Table:
    """The table's known columns, with their types, whichever format it was saved in."""
    table = read_table(path, needs)
    typed = {}
    for name, (kind, _) in columns.items():
        if name in table.column_names:
            try:
                if kind == NAMES:
                    cells = [
                        json.loads(c) if isinstance(c, str) else c for c in column(table, name)
                    ]
                    typed[name] = pa.array(cells, kind)
                else:
                    typed[name] = _with_points(table[name], kind).cast(kind)
            except (pa.ArrowException, ValueError) as error:
                raise ConfliflowError(
                    f"{path}: {name!r} is not as confliflow wrote it ({str(error)[:80]})."
                ) from None
    return pa.table(typed)


def _with_points(values: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    """A spreadsheet may have saved numbers with decimal commas."""
    is_number_as_text = values.type == pa.string() and pa.types.is_floating(kind)
    return pc.replace_substring(values, ",", ".") if is_number_as_text else values


def write_copies(table: pa.Table, columns: Columns, stem: Path) -> None:
    write_table(stem.with_suffix(".parquet"), table)
    flat = pa.table(
        {
            name: pc.binary_join(values, "; ") if pa.types.is_list(values.type) else values
            for name, values in zip(table.column_names, table.columns, strict=True)
        }
    )
    write_table(stem.with_suffix(".csv"), flat)
    _write_stata(flat, columns, stem.with_suffix(".dta"))


def _write_stata(table: pa.Table, columns: Columns, path: Path) -> None:
    texts = [field.name for field in table.schema if field.type == pa.string()]
    frame = table.to_pandas().fillna(dict.fromkeys(texts, ""))
    widths = {name: pc.max(pc.binary_length(table[name])).as_py() or 0 for name in texts}
    frame.astype(dict.fromkeys(texts, object)).to_stata(
        path,
        write_index=False,
        version=118,
        time_stamp=STATA_TIME,
        variable_labels={name: columns[name][1][:80] for name in frame.columns},
        convert_strl=[name for name in texts if widths[name] > STATA_WIDEST_TEXT],
    )
