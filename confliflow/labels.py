"""Document labels. The form of a column tells the task."""

import ast
import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa

from confliflow.codebook import SEPARATOR, Codebook
from confliflow.errors import ConfliflowError
from confliflow.files import Places
from confliflow.settings import LabelSettings
from confliflow.tables import column, read_table, texts_of, with_columns

ORIGIN = "label_origin"
PROPAGATED = "propagated"
PICKED_FOR = "picked_for"
FLAGS = {"0": 0, "false": 0, "falso": 0, "1": 1, "true": 1, "verdadero": 1, "verdadeiro": 1}
BLANKS = ("NA", "NaN", "nan", "#N/A")  # as R, pandas and Excel write them
MAX_LABELS = 1000

Kind = Literal["multi", "single", "flags"]


class Thresholds(NamedTuple):
    """The score that a row's likeliest label needs, and the score that its others need."""

    first: float = 0.5
    others: float = 0.5


@dataclass(frozen=True)
class Component:
    """One thing to code, such as who or where.

    `multi` is a column of lists and `single` a column of names. `flags` is all the 0/1 columns
    together, each column being one label.
    """

    name: str
    kind: Kind
    labels: tuple[str, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.labels if self.kind == "flags" else (self.name,)

    def targets(self, table: pa.Table) -> np.ndarray:
        """Rows by labels: 1, 0, or NaN where the row was not coded."""
        if self.kind == "flags":
            return np.array([column(table, label) for label in self.labels], np.float32).T
        targets = np.full((len(table), len(self.labels)), np.nan, np.float32)
        for row, cell in enumerate(column(table, self.name)):
            if cell is not None:
                given = cell if isinstance(cell, list) else [cell]
                targets[row] = [label in given for label in self.labels]
        return targets

    def decide(self, scores: np.ndarray, thresholds: Thresholds = Thresholds()) -> np.ndarray:
        is_first = scores.argmax(axis=1)[:, None] == np.arange(len(self.labels))
        if self.kind == "single":
            return is_first
        return scores >= np.where(is_first, *thresholds)

    def cells(self, chosen: np.ndarray, coded: np.ndarray) -> dict[str, pa.Array]:
        """The columns that say `chosen`, null in the rows that are not `coded`."""
        if self.kind == "flags":
            return {
                label: pa.array(chosen[:, place].astype(np.int64), mask=~coded)
                for place, label in enumerate(self.labels)
            }
        names = [[self.labels[place] for place in np.flatnonzero(row)] for row in chosen]
        if self.kind == "single":
            return {self.name: pa.array([row[0] for row in names], pa.string(), mask=~coded)}
        return {self.name: pa.array(names, pa.list_(pa.string()), mask=~coded)}

    def predictions(
        self, scores: np.ndarray, thresholds: Thresholds, coded: np.ndarray
    ) -> dict[str, pa.Array]:
        """Each label column, followed by its `<name>_scores`."""
        rounded = [pa.array(label, mask=~coded) for label in scores.astype(float).round(4).T]
        if self.kind != "flags":
            rounded = [pa.StructArray.from_arrays(rounded, self.labels, mask=pa.array(~coded))]
        columns: dict[str, pa.Array] = {}
        cells = self.cells(self.decide(scores, thresholds), coded)
        for (name, chosen), values in zip(cells.items(), rounded, strict=True):
            columns |= {name: chosen, f"{name}_scores": values}
        return columns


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
        cells = codebook.translate(name, cells, path) if codebook else cells
        kind = known[name].kind if like else kind_of_cells(cells)
        if kind == "flags":
            flags.append(name)
            values = pa.array(read_flags(cells, path, name), pa.int64())
        else:
            labels, values = _named(cells, kind, known[name].labels if like else (), path, name)
            if text and not labels:
                raise ConfliflowError(f"{path}: the column {name!r} holds no label.")
            components.append(Component(name, kind, labels))
        table = with_columns(table, {name: values})
    if flags:
        components.append(Component("+".join(flags), "flags", tuple(flags)))
    return Labels(table, tuple(components))


def merged_components(files: Sequence[Labels]) -> list[Component]:
    """The components of the first file, with the labels of all. Any may show one to be `multi`."""
    merged = []
    for own in files[0].components:
        same = [c for labels in files for c in labels.components if c.name == own.name]
        spelt = {label.casefold(): label for c in reversed(same) for label in c.labels}
        kind: Kind = "multi" if any(c.kind == "multi" for c in same) else own.kind
        merged.append(
            own if kind == "flags" else Component(own.name, kind, tuple(sorted(spelt.values())))
        )
    return merged


def _label_columns(table: pa.Table, path: Path) -> list[str]:
    """Columns with a label's usual names, or else those that hold lists."""
    usual = [
        name
        for name in table.column_names
        if name.lower() in ("who", "what", "where", "label", "labels")
    ]
    names = usual or [field.name for field in table.schema if pa.types.is_list(field.type)]
    if not names:
        others = ", ".join(name for name in table.column_names if name != "text")
        raise ConfliflowError(f"{path}: name the label columns (--label). It has: {others}.")
    return names


def parse_cell(cell: Any, path: Path, row: int, name: str) -> list[str] | str | None:
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        try:
            cell = json.loads(cell) if '["' in cell else ast.literal_eval(cell.strip())
        except (ValueError, SyntaxError, RecursionError, MemoryError):
            raise ConfliflowError(
                f"{path}, row {row}: {cell[:60]!r} in {name!r} is not a list. "
                'Write ["a", "b"] or a; b.'
            ) from None
    elif isinstance(cell, str) and SEPARATOR.search(cell):
        cell = SEPARATOR.split(cell)
    if isinstance(cell, list | tuple):
        return [label for label in map(_spelling, cell) if label]
    return _spelling(cell) or None


def _spelling(label: Any) -> str:
    spelt = "" if label is None else unicodedata.normalize("NFC", " ".join(str(label).split()))
    # pandas writes whole numbers as 1.0 in a column that has blanks.
    return "" if spelt in BLANKS else re.sub(r"^(\d+)\.0$", r"\1", spelt)


def kind_of_cells(cells: list[Any]) -> Kind:
    if any(isinstance(cell, list) for cell in cells):
        return "multi"
    given = {cell.lower() for cell in cells if cell}
    return "flags" if given and given <= FLAGS.keys() else "single"


def read_flags(cells: list[Any], path: Path, name: str) -> list[int | None]:
    for row, cell in enumerate(cells, 1):
        if cell is not None and str(cell).lower() not in FLAGS:
            raise ConfliflowError(f"{path}, row {row}: {name!r} holds {cell!r}, not 0 or 1.")
    return [None if cell is None else FLAGS[cell.lower()] for cell in cells]


def _named(
    cells: list[Any], kind: Kind, known: Sequence[str], path: Path, name: str
) -> tuple[tuple[str, ...], pa.Array]:
    """The labels of a column and its cells. Spellings that differ only in case are one label."""
    lists = [[cell] if isinstance(cell, str) else cell for cell in cells]
    counts = Counter(label for cell in lists for label in cell or ())
    spelt: dict[str, str] = {}
    for label in (*known, *sorted(counts, key=lambda label: (-counts[label], label))):
        spelt.setdefault(label.casefold(), label)
    if len(spelt) > MAX_LABELS:
        raise ConfliflowError(
            f"{path}: {name!r} has {len(spelt):,} different values, and a component takes at most "
            f"{MAX_LABELS:,}. Is it a label column?"
        )
    lists = [cell and sorted({spelt[label.casefold()] for label in cell}) for cell in lists]
    labels = tuple(sorted(spelt.values()))
    if kind == "multi":
        return labels, pa.array(lists, pa.list_(pa.string()))
    for row, cell in enumerate(lists, 1):
        if cell is not None and len(cell) != 1:
            raise ConfliflowError(f"{path}, row {row}: {name!r} takes one label, not {cell}.")
    return labels, pa.array([cell and cell[0] for cell in lists], pa.string())
