"""The cells of a workbook, as the text that was typed into them."""

import re
import zipfile
from datetime import datetime, time
from pathlib import Path
from typing import Any

from confliflow.errors import ConfliflowError
from confliflow.files import kind_of
from confliflow.tables.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES

WORKBOOK_KINDS = (".xlsx", ".xlsm", ".xls", ".ods")
FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def read_sheets(path: Path) -> list[list[list[str]]]:
    """The rows of each sheet, from its first row and its first column in use."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(path)
        with CalamineWorkbook.from_path(path) as book:
            sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
            return [[list(map(_as_typed, row)) for row in sheet.to_python()] for sheet in sheets]
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ConfliflowError(f"{path} is damaged or not a workbook: {error}") from None


def _check_size(path: Path) -> None:
    """calamine holds every cell up to the farthest one, so one stray cell could take 500 GB."""
    if kind_of(path) == ".xls":  # not a zip file, and 65,536 rows by 256 columns at most
        return
    with zipfile.ZipFile(path) as book:
        if sum(part.file_size for part in book.infolist()) > MAX_WORKBOOK_BYTES:
            raise ConfliflowError(
                f"{path} unpacks to over {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV."
            )
        for name in (name for name in book.namelist() if "worksheets/" in name):
            cells = FILLED_CELL.findall(book.read(name)) or [(b"A", b"1")]
            letters = max({letters for letters, _ in cells}, key=lambda each: (len(each), each))
            width = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
            if width * int(cells[-1][1]) > MAX_SHEET_CELLS:
                raise ConfliflowError(
                    f"{path}: a sheet reaches to column {letters.decode()} and row "
                    f"{int(cells[-1][1]):,}, over {MAX_SHEET_CELLS:,} cells. Clear the stray ones."
                )


def _as_typed(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime) and cell.time() == time():
        return str(cell.date())
    return str(cell)
