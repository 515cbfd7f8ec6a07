"""Linear models, one for each label, that leave out the cells which were not coded."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from confliflow.components import Component

# A probe that was fitted on few rows hedges. This undoes some of that.
SHARPNESS = 2.0
CERTAIN = 5.0  # the margin of a label that all rows have, or none


def logistic() -> Any:
    return LogisticRegression(C=10, class_weight="balanced", solver="liblinear", random_state=0)


def svm() -> Any:
    return LinearSVC(class_weight="balanced", random_state=0)


def fit_linear(
    model: Any, features: Any, targets: np.ndarray, stress_telling: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients (features by labels) and biases."""
    coefficients = np.zeros((features.shape[1], targets.shape[1]), np.float32)
    biases = np.zeros(targets.shape[1], np.float32)
    for place, label in enumerate(targets.T):
        coded = np.flatnonzero(~np.isnan(label))
        if len(set(label[coded])) < 2:
            biases[place] = CERTAIN if label[coded].any() else -CERTAIN
            continue
        rows, stress = features[coded], 1.0
        if stress_telling:
            stress = _tellingness(rows, label[coded])
            rows = rows @ sparse.diags(stress)
        model.fit(rows, label[coded])
        coefficients[:, place], biases[place] = model.coef_[0] * stress, model.intercept_[0]
    return coefficients, biases


def _tellingness(terms: Any, label: np.ndarray) -> Any:
    """The root of each term's naive Bayes ratio (after Wang and Manning 2012), of mean size 1."""
    with_it, without = 1 + np.c_[label, 1 - label].T @ (terms > 0)
    ratio = np.abs(np.log(with_it / with_it.sum() / (without / without.sum()))) + 1e-9
    return np.sqrt(ratio / max((terms.power(2) @ ratio).mean(), 1e-9))


def probe_scores(component: Component, vectors: np.ndarray, gold: np.ndarray) -> np.ndarray:
    """Scores for all the vectors, from a linear model of the first, whose targets are `gold`."""
    weights, biases = fit_linear(logistic(), vectors[: len(gold)], gold)
    logits = SHARPNESS * (vectors @ weights + biases)
    return softmax(logits, axis=1) if component.kind == "single" else expit(logits)
