"""Which rows teach the most, if they are labelled next."""

import numpy as np
from scipy.special import entr
from sklearn.cluster import KMeans

from confliflow.components import Component
from confliflow.stories.sides import PROJECT_SHARES

# Uncertain picks come from this many times as many candidates, so that they are not all alike.
SHORTLIST = 5


def next_round(
    vectors: np.ndarray, doubt: np.ndarray | None, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows to label, and which of them were drawn at random, to test the model on.

    Those are spread evenly, so that a round which is left half done has its share of them.
    """
    count = min(count, len(vectors))
    is_random = np.diff(np.round(np.arange(count + 1) * PROJECT_SHARES["test"])) > 0
    drawn, rest = np.split(np.random.default_rng(seed).permutation(len(vectors)), [is_random.sum()])
    if doubt is None:
        chosen = diverse(vectors[rest], count - len(drawn), seed)
    else:
        chosen = uncertain(vectors[rest], doubt[rest], count - len(drawn), seed)
    picks = np.empty(count, int)
    picks[is_random], picks[~is_random] = drawn, rest[chosen]
    return picks, is_random


def diverse(vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The most typical row of each of `count` k-means++ clusters, largest cluster first."""
    if count >= len(vectors):
        return np.arange(len(vectors))
    means = KMeans(count, n_init=1, max_iter=30, random_state=seed).fit(vectors)
    distances = np.linalg.norm(vectors - means.cluster_centers_[means.labels_], axis=1)
    order = np.lexsort((distances, means.labels_, -np.bincount(means.labels_)[means.labels_]))
    is_typical = np.r_[True, np.diff(means.labels_[order]) != 0]
    # Equal vectors leave clusters empty, and then other rows make up the number.
    return np.r_[order[is_typical], order[~is_typical]][:count]


def uncertain(vectors: np.ndarray, doubt: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Diverse rows among the most doubtful (Zhdanov 2019)."""
    shortlist = np.argsort(-doubt, kind="stable")[: SHORTLIST * count]
    return shortlist[diverse(vectors[shortlist], count, seed)]


def doubt_of(component: Component, scores: np.ndarray) -> np.ndarray:
    """From 0 to 1: how close the two likeliest classes are, or the least certain label."""
    if component.kind == "single":
        best = np.sort(np.pad(scores, ((0, 0), (1, 0))), axis=1)
        return 1 - (best[:, -1] - best[:, -2])
    return (entr(scores) + entr(1 - scores)).max(axis=1) / np.log(2)
