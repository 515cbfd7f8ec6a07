"""A linear model over words, stems and pairs of stems, which votes beside the encoder.

An encoder needs many examples of a rare name before it trusts it, and this needs two.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from confliflow.modeling.lead import emphasis
from confliflow.words import split_words

MAX_TERMS = 100_000
# A word's first letters serve as its stem in Spanish, Portuguese and English alike.
STEM_LETTERS, PAIRED_LETTERS = (None, 4, 6), 5
KEY_BITS = 40


@dataclass(frozen=True)
class Terms:
    """TF-IDF over hashed terms, so that a model stores no word of its training texts."""

    keys: np.ndarray  # sorted; the last stands for every term that training did not see
    rarity: np.ndarray

    @classmethod
    def learn(cls, texts: Sequence[str]) -> "Terms":
        keys, counts = np.unique(_count(texts)[1], return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_TERMS])
        rarity = 1 + np.log((1 + len(texts)) / (1 + np.r_[counts[kept], 0]))
        return cls(np.r_[keys[kept], np.iinfo(np.int64).max], rarity)

    def __call__(self, texts: Sequence[str], lead: float) -> sparse.csr_matrix:
        """Texts by terms. A row's squares add up to the share of the text that is known."""
        rows, keys, counts, words_before = _count(texts)
        places = np.searchsorted(self.keys, keys)
        known = self.keys[places] == keys
        weights = (1 + np.log(counts)) * self.rarity[np.where(known, places, -1)]
        weights *= emphasis(words_before, lead)
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
        shape = (len(texts), len(self.keys))
        return sparse.csr_matrix((weights[known], (rows[known], places[known])), shape)


@dataclass(frozen=True)
class Lexicon:
    terms: Terms
    weights: np.ndarray  # terms by the labels of all components
    bias: np.ndarray
    familiar: np.ndarray  # the known share that nine in ten dev texts reach

    def __call__(self, texts: Sequence[str], lead: float) -> tuple[np.ndarray, np.ndarray]:
        """Margins, and how far to trust them: not at all in a language that had no labels."""
        features = self.terms(texts, lead)
        trust = np.clip(2 * known_share(features) / np.maximum(self.familiar, 1e-6) - 1, 0, 1)
        return features.astype(np.float32) @ self.weights + self.bias, trust

    def arrays(self) -> dict[str, np.ndarray]:
        return vars(self.terms) | {name: v for name, v in vars(self).items() if name != "terms"}

    @classmethod
    def from_arrays(cls, keys: np.ndarray, rarity: np.ndarray, **rest: np.ndarray) -> "Lexicon":
        return cls(Terms(keys, rarity), **rest)


def known_share(features: sparse.csr_matrix) -> np.ndarray:
    return np.asarray(features.power(2).sum(1)).ravel()


def _count(texts: Sequence[str]) -> tuple[np.ndarray, ...]:
    """For each term of each text: the text's number, the term, its count and its first place."""
    words, sizes = split_words(texts), (*STEM_LETTERS, PAIRED_LETTERS)
    hashes = [zlib.crc32(word[:n].encode(), n or 0) for word in words.vocabulary for n in sizes]
    *stems, paired = np.array(hashes, np.int64).reshape(-1, len(sizes))[words.ids].T
    follows = words.text_of[1:] == words.text_of[:-1]
    pairs = (paired[:-1] * 1_000_003 + paired[1:])[follows] % (1 << KEY_BITS)
    places = np.concatenate([np.arange(len(paired))] * len(stems) + [np.flatnonzero(follows)])
    terms = words.text_of[places] << KEY_BITS | np.concatenate([*stems, pairs])
    found, firsts, counts = np.unique(terms, return_index=True, return_counts=True)
    rows, keys = np.divmod(found, 1 << KEY_BITS)
    starts = np.searchsorted(words.text_of, np.arange(len(texts)))
    return rows, keys, counts, places[firsts] - starts[rows]
