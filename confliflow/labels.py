"""Document labels. The form of a column tells the task."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from confliflow.codebook import SEPARATOR, Codebook
from confliflow.components import Component, Kind
from confliflow.errors import ConfliflowError
from confliflow.files import Places
from confliflow.settings import LabelSettings
from confliflow.tables import column, read_table, texts_of, with_columns
from confliflow.tables.columns import parse_list
from confliflow.words import spelling_key

ORIGIN = "label_origin"
PROPAGATED = "propagated"
PICKED_FOR = "picked_for"
RANDOM = "random"
FLAGS = {"0": 0, "false": 0, "falso": 0, "1": 1, "true": 1, "verdadero": 1, "verdadeiro": 1}
BLANKS = ("NA", "NaN", "nan", "#N/A", "#N/D")  # as R, pandas and Excel write them
USUAL_COLUMNS = ("who", "what", "where", "label", "labels")
MAX_LABELS = 1000
RARE = 0.05
# Label Studio's CSV and JSON-MIN exports wrap several choices in an object.
LIST = re.compile(r'\[.*|\{"choices": ?(?P<choices>.*)\}', re.DOTALL)


@dataclass(frozen=True)
class Labels:
    """Rows whose label columns are in one form: lists, names or 0/1, and null if not coded."""

    table: pa.Table
    components: tuple[Component, ...]

    def __len__(self) -> int:
        return len(self.table)

    @property
    def texts(self) -> list[str]:
        return texts_of(self.table)

    @property
    def columns(self) -> list[str]:
        return [name for component in self.components for name in component.columns]

    @property
    def propagated(self) -> np.ndarray:
        return np.array([origin == PROPAGATED for origin in column(self.table, ORIGIN)], bool)

    def where(self, keep: Sequence[bool] | np.ndarray) -> "Labels":
        return replace(self, table=self.table.filter(pa.array(keep, pa.bool_())))

    def faults(self) -> list[str | None]:
        """For each row, why nothing can be learnt from it, if so."""
        cells = zip(*(column(self.table, name) for name in self.columns), strict=True)
        return [
            "no text" if not text.strip() else "not coded" if all(c is None for c in row) else None
            for text, row in zip(self.texts, cells, strict=True)
        ]

    @property
    def is_usable_gold(self) -> np.ndarray:
        return ~self.propagated & np.array([fault is None for fault in self.faults()], bool)

    def disputed(self) -> list[list[int]]:
        """The numbers of the rows that hold one text under different labels."""
        rows: dict[str, list[int]] = {}
        for row, text in enumerate(self.texts):
            rows.setdefault(" ".join(text.split()), []).append(row)
        targets = np.hstack([component.targets(self.table) for component in self.components])
        return [
            [row + 1 for row in same]
            for text, same in rows.items()
            if text and ((targets[same] == 1).any(axis=0) & (targets[same] == 0).any(axis=0)).any()
        ]


def read_labels(
    place: Places, settings: LabelSettings, like: Sequence[Component] = (), text: bool = True
) -> Labels:
    """Read a label file. `like` fixes the kinds and spellings to those of another file.

    A file that is only to be scored needs no `text`, and may hold no label at all.
    """
    path = Path(place if isinstance(place, str | os.PathLike) else ", ".join(map(str, place)))
    names = [name for c in like for name in c.columns] or list(dict.fromkeys(settings.columns))
    table = read_table(place, [settings.text, *names] if text else names)
    if not len(table):
        raise ConfliflowError(f"{path} has no rows.")
    if text:
        table = with_columns(table, {"text": pa.array(texts_of(table, settings.text))})
    names = names or _label_columns(table, path)
    known = {name: component for component in like for name in component.columns}
    codebook = settings.codebook and Codebook.read(Path(settings.codebook))
    if codebook:
        codebook.check_covers(names)
    components, flags = [], []
    for name in names:
        cells = [
            parse_cell(cell, path, row, name) for row, cell in enumerate(column(table, name), 1)
        ]
        written = codebook.spellings(name) if codebook else []
        cells = _split_at_commas(cells, [*written, *(known[name].labels if like else ())])
        cells = codebook.translate(name, cells, path) if codebook else cells
        kind = known[name].kind if like else kind_of_cells(cells)
        if kind == "single" and not like:
            refuse_stray_values(cells, np.ones(len(cells)), np.arange(len(cells)) + 1, path, name)
        if kind == "flags":
            flags.append(name)
            values = pa.array(read_flags(cells, path, name), pa.int64())
        else:
            labels, values = _named(cells, kind, known[name].labels if like else (), path, name)
            if text and not labels:
                raise ConfliflowError(f"{path}: the column {name!r} holds no label. Fill it in.")
            components.append(Component(name, kind, labels))
        table = with_columns(table, {name: values})
    if flags:
        components.append(Component("+".join(flags), "flags", tuple(flags)))
    return Labels(table, tuple(components))


def picked_for(table: pa.Table) -> list[str | None]:
    """For each row, what `sample` chose it for. Only rows with None can measure a model."""
    reasons = (text.strip().lower() for text in texts_of(table, PICKED_FOR))
    return [None if why in ("", RANDOM, "audit") else why for why in reasons]


def merged_components(files: Sequence[Labels]) -> list[Component]:
    """The components of the first file, with the labels of all. Any may show one to be `multi`."""
    merged = []
    for own in files[0].components:
        same = [c for labels in files for c in labels.components if c.name == own.name]
        spelt = {spelling_key(label): label for c in reversed(same) for label in c.labels}
        kind: Kind = "multi" if any(c.kind == "multi" for c in same) else own.kind
        merged.append(
            own if kind == "flags" else Component(own.name, kind, tuple(sorted(spelt.values())))
        )
    return merged


def _label_columns(table: pa.Table, path: Path) -> list[str]:
    """Columns with a label's usual names, or else those that hold lists."""
    usual = [name for name in table.column_names if name.lower() in USUAL_COLUMNS]
    names = usual or [field.name for field in table.schema if pa.types.is_list(field.type)]
    if not names:
        others = ", ".join(name for name in table.column_names if name != "text")
        raise ConfliflowError(f"{path}: name the label columns (--label). It has: {others}.")
    return names


def parse_cell(cell: Any, path: Path, row: int, name: str) -> list[str] | str | None:
    if isinstance(cell, dict) and cell.keys() == {"choices"}:
        cell = cell["choices"]
    elif isinstance(cell, str) and (listed := LIST.fullmatch(cell.strip())):
        if (parsed := parse_list(listed["choices"] or listed[0])) is None:
            raise ConfliflowError(
                f"{path}, row {row}: {cell[:60]!r} in {name!r} is not a list. "
                'Write ["a", "b"] or a; b.'
            )
        cell = parsed
    elif isinstance(cell, str) and SEPARATOR.search(cell):
        cell = SEPARATOR.split(cell)
    if isinstance(cell, list | tuple):
        return [label for label in map(_spelling, cell) if label]
    return _spelling(cell) or None


def _split_at_commas(cells: list[Any], known: Sequence[str]) -> list[Any]:
    """`a, b` is two labels in a column where such parts are labels, and else one with a comma."""
    names = {cell for cell in cells if isinstance(cell, str)}
    whole = set(map(spelling_key, known))
    parts = {
        name: list(filter(None, map(_spelling, name.split(","))))
        for name in names
        if "," in name and spelling_key(name) not in whole
    }
    alone = whole | set(map(spelling_key, names))
    are_lists = [all(spelling_key(part) in alone for part in own) for own in parts.values()]
    if 2 * sum(are_lists) < len(parts):
        return cells
    return [parts.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]


def _spelling(label: Any) -> str:
    spelt = "" if label is None else unicodedata.normalize("NFC", " ".join(str(label).split()))
    # pandas writes whole numbers as 1.0 in a column that has blanks.
    return "" if spelt in BLANKS else re.sub(r"^(\d+)\.0$", r"\1", spelt)


def kind_of_cells(cells: list[Any]) -> Kind:
    if any(isinstance(cell, list) for cell in cells):
        return "multi"
    given = {cell.lower() for cell in cells if cell}
    return "flags" if given and given <= FLAGS.keys() else "single"


def refuse_stray_values(
    cells: list[Any], uses: np.ndarray, first_rows: np.ndarray, path: Path, name: str
) -> None:
    """One `?` among zeros and ones would make the column one of names, with `0` as a label."""
    values = np.array([FLAGS.get(str(cell).lower(), -1) for cell in cells])
    strays = [n for n, cell in enumerate(cells) if cell is not None and values[n] < 0]
    are_classes = all(str(cells[n]).isascii() and str(cells[n]).isdigit() for n in strays)
    total = [(uses.sum(), str(int(uses[values == 1].sum())))]
    is_total_row = [(first_rows[n], cells[n]) for n in strays] == total
    # `True` may well be one class among others, such as `Fake`.
    most = 1 if "0" in cells or "1" in cells else RARE
    if uses[strays].sum() < most * uses[values >= 0].sum() and (is_total_row or not are_classes):
        stray = strays[0]
        raise ConfliflowError(
            f"{path}, row {first_rows[stray]}: {name!r} holds {cells[stray]!r}, not 0 or 1."
        )


def read_flags(cells: list[Any], path: Path, name: str) -> list[int | None]:
    for row, cell in enumerate(cells, 1):
        if cell is not None and str(cell).lower() not in FLAGS:
            raise ConfliflowError(f"{path}, row {row}: {name!r} holds {cell!r}, not 0 or 1.")
    return [None if cell is None else FLAGS[cell.lower()] for cell in cells]


def _named(
    cells: list[Any], kind: Kind, known: Sequence[str], path: Path, name: str
) -> tuple[tuple[str, ...], pa.Array]:
    """The labels of a column and its cells. Case and accents make no other label."""
    lists = [[cell] if isinstance(cell, str) else cell for cell in cells]
    counts = Counter(label for cell in lists for label in cell or ())
    spelt: dict[str, str] = {}
    for label in (*known, *sorted(counts, key=lambda label: (-counts[label], label))):
        spelt.setdefault(spelling_key(label), label)
    if len(spelt) > MAX_LABELS:
        raise ConfliflowError(
            f"{path}: {name!r} has {len(spelt):,} different values, and a component takes at most "
            f"{MAX_LABELS:,}. Is it a label column?"
        )
    lists = [cell and sorted({spelt[spelling_key(label)] for label in cell}) for cell in lists]
    labels = tuple(sorted(spelt.values()))
    if kind == "multi":
        return labels, pa.array(lists, pa.list_(pa.string()))
    for row, cell in enumerate(lists, 1):
        if cell is not None and len(cell) != 1:
            raise ConfliflowError(f"{path}, row {row}: {name!r} takes one label, not {cell}.")
    return labels, pa.array([cell and cell[0] for cell in lists], pa.string())
