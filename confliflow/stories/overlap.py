"""Exact overlap between texts, for keeping held-out text away from training."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from confliflow.stories.shingles import shingles
from confliflow.tables import in_batches

MIN_SHARED = 0.5
# A stock phrase turns up in any long text, so shorter texts are measured against this many
# shingles, or against the whole of the other text.
MIN_EXCERPT = 16


class Overlap:
    """Finds the known texts that another text copies, quotes at length, or is an excerpt of."""

    def __init__(self, known: Sequence[str]) -> None:
        runs = [run for batch in in_batches(known) for run in shingles(batch)]
        self._sizes = np.array([len(run) for run in runs], int)
        # The largest hash closes the list, so that every search lands inside it.
        self._shingles = np.unique(np.concatenate([*runs, np.array([2**64 - 1], np.uint64)]))
        self._holders = self._incidence(runs).T.tocsr()

    def pairs(self, texts: Sequence[str]) -> Iterator[tuple[int, int]]:
        """Yield (place in `texts`, place among the known texts) for each pair that is too close."""
        for start in range(0, len(texts), 512):
            runs = shingles(texts[start : start + 512])
            shared = (self._incidence(runs) @ self._holders).tocoo()
            sizes = np.array([len(run) for run in runs])[shared.row], self._sizes[shared.col]
            basis = np.maximum(np.minimum(*sizes), np.minimum(np.maximum(*sizes), MIN_EXCERPT))
            close = shared.data >= MIN_SHARED * basis
            yield from zip(
                (shared.row[close] + start).tolist(), shared.col[close].tolist(), strict=True
            )

    def _incidence(self, runs: list[np.ndarray]) -> sparse.csr_array:
        hashes = np.concatenate([np.zeros(0, np.uint64), *runs])
        rows = np.repeat(np.arange(len(runs)), [len(run) for run in runs])
        places = np.searchsorted(self._shingles, hashes)
        known = self._shingles[places] == hashes
        return sparse.csr_array(
            (np.ones(known.sum(), np.int32), (rows[known], places[known])),
            shape=(len(runs), len(self._shingles)),
        )


def overlap_groups(texts: Sequence[str]) -> np.ndarray:
    """Number the texts so that no two with different numbers are too close."""
    pairs = np.array(list(Overlap(texts).pairs(texts)), int).reshape(-1, 2)
    graph = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(texts), len(texts)))
    return connected_components(graph, directed=False)[1]
