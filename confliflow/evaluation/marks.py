"""A coder's predictions on the gate split, as the gate takes them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from confliflow.evaluation.gate import MIN_SUPPORT, Marks
from confliflow.evaluation.metrics import measure, row_scores
from confliflow.evaluation.score import align


def coder_marks(gold: Path, predicted: Path, columns: Sequence[str], stories: np.ndarray) -> Marks:
    """Example-based F1 over all components, averaged in each story. `stories` numbers the rows."""
    aligned = align(gold, predicted, columns)
    wanted, given = (np.hstack(side) for side in zip(*aligned.values(), strict=True))
    names = tuple(
        f"{component.name}: {label}" for component in aligned for label in component.labels
    )
    # Rightly giving no label must count, or a false alarm would have nothing to be paired with.
    rows = np.nan_to_num(row_scores(wanted, given)["f1"], nan=1.0)
    labels = measure(wanted, given, names)["labels"]
    return Marks(
        np.bincount(stories, rows) / np.bincount(stories),
        {name: label["f1"] for name, label in labels.items() if label["support"] >= MIN_SUPPORT},
    )
