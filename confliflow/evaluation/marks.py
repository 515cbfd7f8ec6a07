"""A model's predictions on the gate split, as the gate takes them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from confliflow.evaluation.gate import MIN_SUPPORT, Marks
from confliflow.evaluation.scored import read_scored


def marks_of(gold: Path, predicted: Path, columns: Sequence[str], stories: np.ndarray) -> Marks:
    """Each row's F1 over all components or spans, averaged in each of the `stories`."""
    scored = read_scored(gold, predicted, columns)
    *_, headline = scored.parts
    earned, possible = scored.parts[headline].counts[:, :2].T
    # Rightly giving no label must count, or a false alarm would have nothing to be paired with.
    rows = np.where(possible > 0, earned / np.maximum(possible, 1), 1)
    labels = scored.scores(headline)["labels"]
    return Marks(
        np.bincount(stories, rows) / np.bincount(stories),
        {name: label["f1"] for name, label in labels.items() if label["support"] >= MIN_SUPPORT},
    )
