"""Whether more labels would pay, and which are probably wrong. Neither reads a test row.

Both use the TF-IDF baseline, since they need many fits, and a fine-tuned encoder has learnt its
training rows by heart, mistakes and all.
"""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit

from confliflow.components import Component
from confliflow.evaluation.metrics import best_thresholds
from confliflow.finetuning.baseline import tfidf
from confliflow.finetuning.linear import fit_linear, logistic
from confliflow.labels import read_labels
from confliflow.settings import LabelSettings
from confliflow.stories.overlap import overlap_groups
from confliflow.tables import texts_of

SHARES = (0.125, 0.25, 0.5, 1.0)
FOLDS = 4
MAX_SUSPECTS = 30

SURE = 0.85


def diagnose(train: Path, dev: Path, columns: LabelSettings) -> dict[str, Any]:
    rows = read_labels([train, dev], columns)
    size = len(read_labels(train, columns))
    features, _ = tfidf(rows.texts, rows.texts[:1])
    targets = {component: component.targets(rows.table) for component in rows.components}

    def scores(known: np.ndarray, gold: np.ndarray) -> np.ndarray:
        weights, biases = fit_linear(logistic(), features[known], gold[known])
        return expit(features @ weights + biases)

    order, curve = np.random.default_rng(0).permutation(size), []
    for count in sorted({max(round(share * size), 1) for share in SHARES}):
        f1s = [
            best_thresholds(component, gold[size:], scores(order[:count], gold)[size:])[1]
            for component, gold in targets.items()
        ]
        curve.append({"labels": count, "f1": float(np.mean(f1s))})

    folds, suspects = overlap_groups(rows.texts) % FOLDS, []
    for component, gold in targets.items():
        unseen = np.zeros(gold.shape)
        for fold in range(FOLDS):
            unseen[folds == fold] = scores(np.flatnonzero(folds != fold), gold)[folds == fold]
        suspects += _suspects(component, gold, unseen)
    texts, ids = rows.texts, texts_of(rows.table, "id")
    suspects = [
        each | {"id": ids[row], "text": texts[row], "side": "train" if row < size else "dev"}
        for _, row, each in sorted(suspects, key=lambda found: -found[0])[:MAX_SUSPECTS]
    ]
    return {"learning_curve": curve, "suspects": suspects}


def _suspects(component: Component, gold: np.ndarray, scores: np.ndarray) -> list[Any]:
    """Rows that lack a label of which a model that never saw them is sure."""
    lacking = np.where(gold == 0, scores, 0)
    if component.kind == "flags" and len(component.labels) == 1:
        lacking = np.nan_to_num(np.abs(gold - scores))
    return [
        (
            lacking[row].max(),
            row,
            {
                "component": component.name,
                "given": [component.labels[n] for n in np.flatnonzero(gold[row] == 1)],
                "likelier": [component.labels[n] for n in np.flatnonzero(scores[row] >= SURE)],
            },
        )
        for row in np.flatnonzero(lacking.max(1) >= SURE).tolist()
    ]
