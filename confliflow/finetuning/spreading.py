"""Label spreading (Zhou et al. 2004) over a sparse neighbour graph, for all labels at once.

scikit-learn's own LabelSpreading takes one label at a time, and gives class 0 to every row that
no label reaches.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from confliflow.components import Component
from confliflow.finetuning.linear import probe_scores
from confliflow.finetuning.neighbours import nearest

# An edge this many times the usual distance to the nearest neighbour joins nothing.
MAX_EDGE = 3.0
ONWARD = 0.7
ROUNDS = 15
# A row is reached if a random walk from it meets a gold row at least this often.
MIN_REACH = 0.002
# Shares of the gold rows are pulled towards even ones, as if by this many rows for each class.
PRIOR_ROWS = 10


@dataclass(frozen=True)
class Spread:
    chosen: np.ndarray  # rows by labels
    confidence: np.ndarray
    reached: np.ndarray


def neighbour_walk(vectors: np.ndarray, neighbours: int) -> sparse.csr_array:
    """The steps of a random walk between rows that count each other among their nearest."""
    rows, count = len(vectors), min(neighbours, len(vectors) - 1)
    found, distances = nearest(vectors, count)
    # Copies are at no distance, and say nothing of the scale.
    farthest = distances[np.isfinite(distances)].max(initial=0)
    closest = np.where(distances > 3e-3 * farthest, distances, np.inf).min(axis=1)
    usual = np.median(closest[np.isfinite(closest)]) if np.isfinite(closest).any() else 1.0
    weights = np.exp(-((distances / usual) ** 2) / 2) * (distances <= MAX_EDGE * usual)
    graph = sparse.csr_array(
        (weights.ravel(), found.ravel(), np.arange(rows + 1) * count), shape=(rows, rows)
    )
    return sparse.csr_array(normalize(graph.minimum(graph.T), "l1"))


def spread(
    walk: sparse.csr_array, vectors: np.ndarray, component: Component, gold: np.ndarray
) -> Spread:
    """Labels for the rows after the first, whose targets are `gold` (NaN where not coded).

    Each row starts from a linear probe's guess, which its neighbours then correct (Huang et al.
    2021). On sentence vectors, that is right more often than either alone.
    """
    votes = _settle(walk, probe_scores(component, vectors, gold), gold)
    coded = np.where(np.isnan(gold).all(axis=1, keepdims=True), np.nan, 1)
    reached = _settle(walk, np.zeros((len(vectors), 1), np.float32), coded)[:, 0] >= MIN_REACH
    if component.kind == "single" and reached.any():
        votes = _rebalanced(votes, reached, np.nansum(gold, axis=0) + PRIOR_ROWS)
    chosen = component.decide(votes)
    return Spread(chosen, agreement(votes, chosen), reached)


def agreement(votes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The F1 that the chosen labels can expect against the voters'.

    Votes that are split among many labels choose none, and that must not pass for a sure "none".
    """
    cast, count = votes.sum(axis=1), chosen.sum(axis=1)
    overlap = 2 * (votes * chosen).sum(axis=1) / np.maximum(cast + count, 1)
    return np.where(count > 0, overlap, np.maximum(1 - cast, 0))


def _settle(walk: sparse.csr_array, guesses: np.ndarray, gold: np.ndarray) -> np.ndarray:
    onward = ONWARD * walk.sum(axis=1)[:, None]  # 0 for a row with no neighbour
    own, state = (1 - onward) * guesses, guesses.copy()
    for _ in range(ROUNDS):
        np.copyto(state[: len(gold)], gold, where=~np.isnan(gold))
        state = own + ONWARD * (walk @ state)
    return state[len(gold) :]


def _rebalanced(votes: np.ndarray, reached: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Class mass normalisation (Zhu et al. 2003): the commonest class must not take everything."""
    scale = counts / counts.sum() / np.maximum(votes[reached].mean(axis=0), 1e-9)
    return normalize(votes * scale.clip(1 / 3, 3), "l1")
