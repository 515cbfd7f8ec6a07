"""A linear model over tokens and token pairs, which votes beside the encoder.

An encoder needs many examples of a rare name before it trusts it, and this needs two.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

MAX_TERMS = 100_000
PAIR = 1 << 32


@dataclass(frozen=True)
class Terms:
    """TF-IDF over the encoder's own tokens, so that a text is tokenised only once."""

    keys: np.ndarray  # sorted; the last stands for every term that training did not see
    rarity: np.ndarray

    @classmethod
    def learn(cls, texts: Sequence[np.ndarray]) -> "Terms":
        keys, counts = np.unique(_count(texts)[1], return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_TERMS])
        rarity = 1 + np.log((1 + len(texts)) / (1 + np.r_[counts[kept], 0]))
        return cls(np.r_[keys[kept], np.iinfo(np.int64).max], rarity)

    def __call__(self, texts: Sequence[np.ndarray]) -> sparse.csr_matrix:
        """Texts by terms. A row's squares add up to the share of the text that is known."""
        rows, keys, counts = _count(texts)
        places = np.searchsorted(self.keys, keys)
        known = self.keys[places] == keys
        weights = (1 + np.log(counts)) * self.rarity[np.where(known, places, -1)]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        shape = (len(texts), len(self.keys))
        return sparse.csr_matrix((weights[known], (rows[known], places[known])), shape)


@dataclass(frozen=True)
class Lexicon:
    terms: Terms
    weights: np.ndarray  # terms by the labels of all components
    bias: np.ndarray
    familiar: np.ndarray  # the known share that nine in ten dev texts reach

    def __call__(self, texts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Margins, and how far to trust them: not at all in a language that had no labels."""
        features = self.terms(texts)
        trust = np.clip(2 * known_share(features) / np.maximum(self.familiar, 1e-6) - 1, 0, 1)
        return features.astype(np.float32) @ self.weights + self.bias, trust

    def arrays(self) -> dict[str, np.ndarray]:
        return vars(self.terms) | {name: v for name, v in vars(self).items() if name != "terms"}

    @classmethod
    def from_arrays(cls, keys: np.ndarray, rarity: np.ndarray, **rest: np.ndarray) -> "Lexicon":
        return cls(Terms(keys, rarity), **rest)


def known_share(features: sparse.csr_matrix) -> np.ndarray:
    return np.asarray(features.power(2).sum(1)).ravel()


def _count(texts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each term of each text: the text's number, the term, and how often it occurs."""
    counted = [
        np.unique(
            np.concatenate([ids, (ids[:-1] + np.int64(1)) * PAIR + ids[1:]]), return_counts=True
        )
        for ids in texts
    ]
    keys, counts = map(np.concatenate, zip(*counted, strict=True))
    return np.repeat(np.arange(len(texts)), [len(each) for each, _ in counted]), keys, counts
