"""The rows that a model learns from and the rows that tune it, with no story in both."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from confliflow.errors import ConfliflowError
from confliflow.files import Place
from confliflow.labels import Labels, read_labels
from confliflow.progress import log
from confliflow.settings import LabelSettings
from confliflow.stories.overlap import Overlap
from confliflow.stories.sides import deal_sides
from confliflow.tally import Tally

SHARES = {"train": 0.85, "dev": 0.15}


@dataclass(frozen=True)
class Examples:
    train: Labels
    dev: Labels
    tally: Tally


def read_examples(labels: Place, dev: Place | None, settings: LabelSettings) -> Examples:
    """With no `dev` file, some of the gold stories serve as dev."""
    rows = read_labels(labels, settings)
    for same in rows.disputed():
        log.warning("%s: rows %s give one text different labels", labels, same)
    reasons = rows.faults()
    if dev is None:
        gold = np.flatnonzero(rows.is_usable_gold).tolist()
        texts = rows.texts
        for row, side in zip(gold, deal_sides([texts[g] for g in gold], SHARES, {}), strict=True):
            reasons[row] = "set aside as dev" if side == "dev" else None
        tuning = rows.where([reason == "set aside as dev" for reason in reasons])
    else:
        tuning = read_labels(dev, settings, like=rows.components)
        tuning = tuning.where(tuning.is_usable_gold)
    if not len(tuning):
        raise ConfliflowError(
            f"{dev or labels} has too few different gold rows to choose an epoch on. Label more."
        )
    for row, _ in Overlap(tuning.texts).pairs(rows.texts):
        reasons[row] = reasons[row] or "near-copy of a dev row"
    train = rows.where([reason is None for reason in reasons])
    for component in rows.components:
        if np.isnan(component.targets(train.table)[~train.propagated]).all():
            raise ConfliflowError(
                f"{labels}: no gold row outside dev is coded for {component.name!r}. Label more."
            )
    tally = Tally(len(rows), len(train), Counter(filter(None, reasons)))
    return Examples(train, replace(tuning, components=rows.components), tally)
