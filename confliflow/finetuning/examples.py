"""The rows that a model learns from and the rows that tune it, with no story in both."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from confliflow.components import Component
from confliflow.errors import ConfliflowError
from confliflow.files import Place
from confliflow.finetuning.languages import within_scheme
from confliflow.labels import ORIGIN, Labels, read_labels
from confliflow.progress import log
from confliflow.settings import LabelSettings, TrainSettings
from confliflow.stories.overlap import Overlap
from confliflow.stories.sides import deal_sides
from confliflow.tables import texts_of
from confliflow.tagged.read import read_sentences, sentence_faults
from confliflow.tagged.sentence import Sentence
from confliflow.tally import Tally

SHARES = {"train": 0.85, "dev": 0.15}
DISPUTES_SHOWN = 5


@dataclass(frozen=True)
class Examples:
    train: Labels
    dev: Labels
    tally: Tally


def read_examples(
    labels: Place,
    dev: Place | None,
    columns: LabelSettings,
    settings: TrainSettings = TrainSettings(),
    known: Sequence[Component] = (),
) -> Examples:
    """`known` are the components of an earlier model, whose kinds and labels are kept."""
    rows = read_labels(labels, columns)
    if known:
        earlier = {component.name: component for component in known if component.kind != "flags"}
        rows = read_labels(labels, columns, [earlier.get(c.name, c) for c in rows.components])
    disputed = rows.disputed()
    for same in disputed[:DISPUTES_SHOWN]:
        log.warning("%s: rows %s give one text different labels", labels, same)
    if len(disputed) > DISPUTES_SHOWN:
        log.warning("%s: so do the rows of %d more texts", labels, len(disputed) - DISPUTES_SHOWN)
    reasons, tuning = _faults(rows, settings, labels), None
    if dev is not None:
        tuning = read_labels(dev, columns, like=rows.components)
        tuning = tuning.where(
            [not why for why in _faults(tuning, settings, dev)] & ~tuning.propagated
        )
    dev_texts = None if tuning is None else tuning.texts
    aside = _hold_out(rows.texts, reasons, ~rows.propagated, dev_texts, settings.keep_copies)
    tuning = rows.where(np.isin(np.arange(len(rows)), aside)) if tuning is None else tuning
    if not len(tuning):
        raise ConfliflowError(
            f"{dev or labels} has too few different gold rows to choose an epoch on. Label more."
        )
    train = rows.where([reason is None for reason in reasons])
    for component in rows.components:
        if np.isnan(component.targets(train.table)[~train.propagated]).all():
            raise ConfliflowError(
                f"{labels}: no gold row outside dev is coded for {component.name!r}. Label more."
            )
    tally = Tally(len(rows), len(train), Counter(filter(None, reasons)))
    return Examples(train, replace(tuning, components=rows.components), tally)


def read_tagged(
    labels: Place, dev: Place | None, columns: LabelSettings, settings: TrainSettings
) -> tuple[list[Sentence], list[Sentence], Tally]:
    """The training rows and the dev rows of token labels."""

    def read(place: Place) -> tuple[list[Sentence], list[str | None]]:
        given = read_sentences(place, columns)
        rows = [row or Sentence("") for row in given]
        languages = [row.language for row in rows]
        return rows, within_scheme(sentence_faults(given), languages, settings, place)

    rows, reasons = read(labels)
    tuning = [row for row, why in zip(*read(dev), strict=True) if not why] if dev else None
    dev_texts = None if tuning is None else [row.text for row in tuning]
    texts = [row.text for row in rows]
    aside = _hold_out(texts, reasons, [True] * len(rows), dev_texts, settings.keep_copies)
    tuning = [rows[row] for row in aside] if tuning is None else tuning
    kept = [row for row, why in zip(rows, reasons, strict=True) if not why]
    for side, name, place in ((kept, "training", labels), (tuning, "dev", dev or labels)):
        if not any(row.spans for row in side):
            raise ConfliflowError(f"{place}: no {name} row has a span. Label more.")
    return kept, tuning, Tally(len(rows), len(kept), Counter(filter(None, reasons)))


def _hold_out(
    texts: Sequence[str],
    reasons: list[str | None],
    is_gold: Sequence[bool] | np.ndarray,
    dev: Sequence[str] | None,
    keep_copies: bool,
) -> list[int]:
    """Add to `reasons` the rows that dev keeps from training, and return those that became dev.

    With no `dev`, some of the gold stories serve as it.
    """
    aside = []
    if dev is None:
        gold = [row for row, why in enumerate(reasons) if is_gold[row] and not why]
        sides = deal_sides([texts[row] for row in gold], SHARES, {})
        aside = [row for row, side in zip(gold, sides, strict=True) if side == "dev"]
        dev = [texts[row] for row in aside]
    for row in aside:
        reasons[row] = "set aside as dev"
    for row, _ in () if keep_copies else Overlap(dev).pairs(texts):
        reasons[row] = reasons[row] or "near-copy of a dev row"
    return aside


def _faults(rows: Labels, settings: TrainSettings, source: Place) -> list[str | None]:
    languages = texts_of(rows.table, "language")
    faults = rows.faults()
    if ORIGIN in rows.table.column_names:  # `propagate` keeps the stories that no label reached
        faults = ["not reached by propagation" if f == "not coded" else f for f in faults]
    return within_scheme(faults, languages, settings, source)
