"""How large and how deep a table may be. Each limit lies far above real files."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from confliflow.errors import ConfliflowError

MAX_COLUMNS = 5000
MAX_CELL_CHARACTERS = 10_000_000
MAX_NESTING = 20
MAX_WORKBOOK_BYTES = 1_000_000_000  # unpacked
MAX_SHEET_CELLS = 50_000_000


def check_width(columns: int, path: Path) -> None:
    if columns > MAX_COLUMNS:
        raise ConfliflowError(f"{path} has over {MAX_COLUMNS:,} columns, which is the limit.")


def check_batch(batch: pa.Table, rows_before: int, path: Path) -> None:
    check_width(batch.num_columns, path)
    for name, cells in zip(batch.column_names, batch.columns, strict=True):
        if _is_deeper(cells.type, MAX_NESTING):
            raise ConfliflowError(f"{path}: {name!r} is nested over {MAX_NESTING} levels deep.")
        if cells.type in (pa.string(), pa.large_string()) and cells.nbytes > MAX_CELL_CHARACTERS:
            row = pc.index(pc.greater(pc.utf8_length(cells), MAX_CELL_CHARACTERS), True).as_py()
            if row >= 0:
                raise ConfliflowError(
                    f"{path}, row {rows_before + row + 1}: {name!r} has over "
                    f"{MAX_CELL_CHARACTERS:,} characters, which is the limit. Split the text."
                )


def _is_deeper(kind: pa.DataType, levels: int) -> bool:
    inner = (kind.field(place).type for place in range(kind.num_fields))
    return levels < 0 or any(_is_deeper(each, levels - 1) for each in inner)
