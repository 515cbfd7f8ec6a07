"""Splitting many texts into words at once, with case and accents folded away."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


@dataclass(frozen=True)
class Words:
    """The words of a batch of texts, end to end, as places in a vocabulary."""

    vocabulary: list[str]
    ids: np.ndarray
    text_of: np.ndarray  # for each word, the number of its text


@cache
def _folding() -> np.ndarray:
    """For each code point, its bare lower-case letter, or a space."""
    return np.array(
        [
            ord(unicodedata.normalize("NFD", c.lower())[0] if c.isalnum() else " ")
            for c in map(chr, range(0x10000))
        ],
        np.uint32,
    )


def fold(text: str) -> str:
    """`¡Extorsión, MS-13!` becomes ` extorsion  ms 13 `."""
    composed = unicodedata.normalize("NFC", text).encode("utf-32-le", "replace")
    folded = _folding().take(np.frombuffer(composed, np.uint32), mode="clip")
    return folded.tobytes().decode("utf-32-le")


def key_of(name: str) -> str:
    """The folded words of a name, with single spaces."""
    return " ".join(fold(name).split())


@lru_cache(100_000)
def spelling_key(name: str) -> str:
    """`Nariño`, `narino` and `Nariño.` are one name."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return re.sub("[\u0300-\u036f]", "", letters).rstrip(".")


def split_words(texts: Sequence[str]) -> Words:
    folded = pa.array([fold(text).strip() or None for text in texts], pa.large_string())
    lists = pc.ascii_split_whitespace(folded)
    words = lists.flatten().dictionary_encode()
    return Words(
        words.dictionary.to_pylist(),
        words.indices.to_numpy(),
        pc.list_parent_indices(lists).to_numpy(),
    )
