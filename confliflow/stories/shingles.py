"""Hashed runs of three words, the unit in which texts are compared."""

import zlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from confliflow.words import split_words

SHINGLE_WORDS = 3
MIXER = np.uint64(0x9E3779B97F4A7C15)


def shingles(texts: Sequence[str]) -> list[np.ndarray]:
    """Each text's distinct shingles, sorted. A text of one or two words is one shingle."""
    words = split_words(texts)
    hashes = np.array([zlib.crc32(w.encode()) for w in words.vocabulary], np.uint64)[words.ids]
    mixed = np.zeros(len(hashes), np.uint64)
    for offset in range(SHINGLE_WORDS):
        stop = max(len(hashes) - offset, 0)
        mixed[:stop] += hashes[offset:] * (words.text_of[offset:] == words.text_of[:stop])
        mixed *= MIXER
        mixed ^= mixed >> np.uint64(32)
    bounds = np.searchsorted(words.text_of, np.arange(len(texts) + 1)).tolist()
    return [
        _distinct(mixed[start : min(stop, max(stop - SHINGLE_WORDS, start) + 1)])
        for start, stop in pairwise(bounds)
    ]


def _distinct(values: np.ndarray) -> np.ndarray:
    # np.unique costs several times this on arrays of an article's size.
    values = np.sort(values)
    first = np.ones(len(values), bool)
    first[1:] = values[1:] != values[:-1]
    return values[first]
