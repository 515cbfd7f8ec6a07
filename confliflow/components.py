"""One thing to code, and how its labels pass between table columns and matrices."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from confliflow.tables import column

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
