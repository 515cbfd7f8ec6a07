"""A codebook: the labels of each component, their other spellings, and their groups."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from confliflow.errors import ConfliflowError, suggest
from confliflow.tables import read_table, texts_of
from confliflow.words import key_of

SEPARATOR = re.compile(r"[;|]")


@dataclass(frozen=True)
class Codebook:
    path: Path
    # By component: each spelling as written, and what the model learns for it.
    meanings: dict[str, dict[str, str]]
    # By component: the labels that coders choose from.
    labels: dict[str, list[str]]

    @classmethod
    def read(cls, path: Path) -> "Codebook":
        table = read_table(path, ["component", "label"])
        cells = (texts_of(table, name) for name in ("component", "label", "aliases", "group"))
        book = cls(path, {}, {})
        learnt: dict[tuple[str, str], str] = {}
        for row, given in enumerate(zip(*cells, strict=True), 1):
            component, label, aliases, group = (" ".join(cell.split()) for cell in given)
            if not (component and label):
                raise ConfliflowError(f"{path}, row {row}: name a component and a label.")
            component = _plain(component)
            book.labels.setdefault(component, []).append(label)
            meaning = learnt.get((component, _plain(group)), group) if group else label
            for spelling in filter(
                None, map(str.strip, (meaning, label, *SEPARATOR.split(aliases)))
            ):
                if learnt.setdefault((component, _plain(spelling)), meaning) != meaning:
                    raise ConfliflowError(
                        f"{path}, row {row}: {spelling!r} means both {meaning!r} and "
                        f"{learnt[component, _plain(spelling)]!r}."
                    )
                book.meanings.setdefault(component, {})[spelling] = meaning
        return book

    def choices(self, component: str) -> list[str]:
        return self.labels.get(_plain(component), [])

    def spellings(self, component: str) -> list[str]:
        return list(self.meanings.get(_plain(component), ()))

    def check_covers(self, columns: Sequence[str]) -> None:
        """A codebook that fits no column would check nothing, and say nothing."""
        if not any(map(self.choices, columns)):
            hint = suggest(columns[0], self.labels) if self.labels else "It has no rows."
            raise ConfliflowError(f"{self.path} has no component {columns[0]!r}. {hint}")

    def translate(
        self, component: str, cells: list[list[str] | str | None], source: Path
    ) -> list[list[str] | str | None]:
        """Cells in the codebook's terms. A component that it does not list is left as it is."""
        written = self.meanings.get(_plain(component))
        if written is None:
            return cells
        meanings = {_plain(spelling): meaning for spelling, meaning in written.items()}

        def meaning(label: str, row: int) -> str:
            if _plain(label) not in meanings:
                raise ConfliflowError(
                    f"{source}, row {row}: {label!r} is no label of {component!r} in {self.path}. "
                    + suggest(label, written)
                )
            return meanings[_plain(label)]

        return [
            [meaning(label, row) for label in cell]
            if isinstance(cell, list)
            else cell and meaning(cell, row)
            for row, cell in enumerate(cells, 1)
        ]


def _plain(label: str) -> str:
    return key_of(label) or label
