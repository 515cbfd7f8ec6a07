"""Labels of either kind, for documents or for tokens, as rows that can be dealt to a split."""

from dataclasses import dataclass

import pyarrow as pa

from confliflow.files import Place
from confliflow.labels import Labels, read_labels
from confliflow.settings import LabelSettings
from confliflow.tables import texts_of
from confliflow.tagged.read import has_token_labels, read_sentences, sentence_faults
from confliflow.tagged.sentence import Sentence
from confliflow.tagged.write import sentence_table


@dataclass(frozen=True)
class Gold:
    table: pa.Table  # with `text`, and its labels in one form
    faults: list[str | None]  # for each row, why it cannot be used
    labels: Labels | None  # None for token labels

    @property
    def columns(self) -> LabelSettings:
        """How to read `table` once it is written."""
        return LabelSettings(tuple(self.labels.columns) if self.labels else ())

    @property
    def usable(self) -> pa.Table:
        return self.table.filter(pa.array([not fault for fault in self.faults], pa.bool_()))

    @property
    def texts(self) -> list[str]:
        return texts_of(self.table)


def read_gold(place: Place, settings: LabelSettings) -> Gold:
    if has_token_labels(place, settings):
        rows = read_sentences(place, settings)
        blank = Sentence("", tokens=(), tags=())
        return Gold(sentence_table([row or blank for row in rows]), sentence_faults(rows), None)
    labels = read_labels(place, settings)
    faults = [
        "not a gold label" if is_propagated else fault
        for fault, is_propagated in zip(labels.faults(), labels.propagated, strict=True)
    ]
    return Gold(labels.table, faults, labels)
