"""JSON Lines, or one JSON list, such as an export of Label Studio."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from confliflow.errors import ConfliflowError
from confliflow.tables import label_studio
from confliflow.tables.batches import in_batches
from confliflow.tables.columns import as_array
from confliflow.tables.limits import check_width
from confliflow.text_files import read_lines, read_text


def read_json(path: Path, needs: Sequence[str]) -> Iterator[pa.Table]:
    names: dict[str, None] = {}
    for batch in in_batches(_rows(path)):
        names |= dict.fromkeys(chain.from_iterable(batch) if batch else needs)
        check_width(len(names), path)
        yield pa.table({name: as_array([row.get(name) for row in batch]) for name in names})


def _rows(path: Path) -> Iterator[dict[str, Any]]:
    lines = ((number, line) for number, line in enumerate(read_lines(path), 1) if line.strip())
    for place, (number, line) in enumerate(lines):
        if place == 0 and line.lstrip().startswith("["):
            items = enumerate(_parsed(read_text(path), path, 1), 1)
            rows = [_checked(item, path, f"item {count}") for count, item in items]
            yield from label_studio.rows_of(rows) if all(map(label_studio.is_task, rows)) else rows
            return
        yield _checked(_parsed(line.rstrip(), path, number), path, f"line {number}")


def _parsed(text: str, path: Path, first_line: int) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else error
        raise ConfliflowError(f"{path}, line {line}: not valid JSON ({cause}).") from None


def _checked(row: Any, path: Path, where: str) -> dict[str, Any]:
    if not isinstance(row, dict):
        raise ConfliflowError(f"{path}, {where}: expected one JSON object for each row.")
    return row
