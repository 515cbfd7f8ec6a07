"""Choosing the filter's thresholds on a sample that the user has labelled."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from confliflow.errors import ConfliflowError
from confliflow.files import Place
from confliflow.labels import read_labels
from confliflow.preprocessing.keywords import Matcher, load_keywords
from confliflow.preprocessing.relevance import weigh
from confliflow.settings import FilterSettings, LabelSettings

MIN_RELEVANT = (1, 2, 3, 4, 5, 6, 8, 10)
MIN_RATIO = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 5.0)


@dataclass(frozen=True)
class Trial:
    settings: FilterSettings
    kept: float  # of the relevant rows
    dropped: float  # of the others


def tune_filter(
    sample: Place,
    label: str = "relevant",
    settings: FilterSettings = FilterSettings(),
    *,
    keep: float = 0.95,
    text: str = "text",
) -> Trial:
    """The thresholds that drop most of the rest while keeping `keep` of the relevant rows."""
    rows = read_labels(sample, LabelSettings((label,), text))
    (component,) = rows.components
    truth = component.targets(rows.table)[:, 0]
    if component.kind != "flags" or not ((truth == 0).any() and (truth == 1).any()):
        raise ConfliflowError(f"{sample}: {label!r} must mark some rows with 1 and some with 0.")
    evidence = weigh(Matcher(load_keywords(settings)), rows.table, "text")
    trials = []
    for min_relevant, min_ratio in product(MIN_RELEVANT, MIN_RATIO):
        tried = replace(settings, min_relevant=min_relevant, min_ratio=min_ratio)
        kept = np.array([each.objection(tried) is None for each in evidence])
        trials.append(
            Trial(tried, float(kept[truth == 1].mean()), float(1 - kept[truth == 0].mean()))
        )
    return max(trials, key=lambda trial: (min(trial.kept, keep), trial.dropped, trial.kept))
