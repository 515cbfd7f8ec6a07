"""Choosing what to hide, as BERT does (Devlin et al. 2019, section 3.1)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

MASKED_SHARE = 0.15
UNMASKED = -100

Masked = tuple[np.ndarray, np.ndarray]  # what the model reads, and the answers


class Masker:
    """Hides 15% of a block, and at least one token: 80% masked, 10% random, 10% left as it is."""

    def __init__(self, tokenizer: Any, whole_words: bool = False) -> None:
        self._mask, self._size = tokenizer.mask_token_id, len(tokenizer)
        self._opens_word = _word_openers(tokenizer) if whole_words else None

    def __call__(self, block: np.ndarray, random: np.random.Generator) -> Masked:
        inner = block[1:-1]
        wanted = max(round(MASKED_SHARE * len(inner)), 1)
        unit = (
            np.arange(len(inner)) if self._opens_word is None else self._opens_word[inner].cumsum()
        )
        sizes = np.bincount(unit)
        order = random.permutation(np.flatnonzero(sizes))
        chosen = order[: np.searchsorted(sizes[order].cumsum(), wanted) + 1]
        places = 1 + np.flatnonzero(np.isin(unit, chosen))
        answers = np.full_like(block, UNMASKED)
        answers[places] = block[places]
        draw = random.random(len(places))
        others = random.integers(self._size, size=len(places))
        shown = block.copy()
        shown[places] = np.select([draw < 0.8, draw < 0.9], [self._mask, others], block[places])
        return shown, answers


def _word_openers(tokenizer: Any) -> np.ndarray:
    """WordPiece marks the pieces that go on with a word; other tokenizers, those that open one."""
    pieces = [piece or "" for piece in tokenizer.convert_ids_to_tokens(range(len(tokenizer)))]
    if type(tokenizer.backend_tokenizer.model).__name__ == "WordPiece":
        return np.array([not piece.startswith("##") for piece in pieces])
    return np.array(
        [piece.startswith(("▁", "Ġ")) or not any(map(str.isalnum, piece)) for piece in pieces]
    )


def count_masked(blocks: Sequence[Masked]) -> int:
    return sum(int((answers != UNMASKED).sum()) for _, answers in blocks)
