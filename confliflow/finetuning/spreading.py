"""Label spreading (Zhou et al. 2004) over a sparse neighbour graph, for all labels at once.

scikit-learn's own LabelSpreading takes one label at a time, and gives class 0 to every row that
no label reaches, so only the graph comes from scikit-learn.
"""

import numpy as np
from scipy import sparse
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize

# An edge this many times the usual distance to the nearest neighbour joins nothing.
MAX_EDGE = 3.0
ONWARD = 0.8
ROUNDS = 30
# A row is reached if a random walk from it meets a gold row at least this often.
MIN_REACH = 0.1


def neighbour_walk(vectors: np.ndarray, neighbours: int) -> sparse.csr_array:
    """The steps of a random walk between rows that count each other among their nearest."""
    count = min(neighbours, len(vectors) - 1)
    graph = kneighbors_graph(vectors, count, mode="distance")
    distances = graph.data.reshape(-1, count)
    # Copies are at no distance, and say nothing of the scale.
    nearest = np.where(distances > 1e-3 * distances.max(), distances, np.inf).min(axis=1)
    usual = np.median(nearest[np.isfinite(nearest)]) if np.isfinite(nearest).any() else 1.0
    graph.data = np.exp(-((graph.data / usual) ** 2) / 2) * (graph.data <= MAX_EDGE * usual)
    return sparse.csr_array(normalize(graph.minimum(graph.T), "l1"))


def spread(walk: sparse.csr_array, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's share of votes for each label, and whether the gold labels reach the row.

    `targets` is rows by labels, with NaN where there is no gold label.
    """
    known = np.tile(~np.isnan(targets), 2)
    gold = np.hstack([np.nan_to_num(targets), np.ones_like(targets)]) * known
    state = gold
    for _ in range(ROUNDS):
        state = np.where(known, gold, ONWARD * (walk @ state))
    votes, reach = np.hsplit(state, 2)
    return votes / np.maximum(reach, 1e-12), reach.min(axis=1) >= MIN_REACH


def agreement(votes: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """The F1 that the chosen labels can expect against the voters'.

    Votes that are split among many labels choose none, and that must not pass for a sure "none".
    """
    cast, count = votes.sum(axis=1), chosen.sum(axis=1)
    overlap = 2 * (votes * chosen).sum(axis=1) / np.maximum(cast + count, 1)
    return np.where(count > 0, overlap, np.maximum(1 - cast, 0))
