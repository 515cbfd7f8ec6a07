"""Cutting texts into sequences that an encoder can read, so that no token is lost."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tokenizers import normalizers
from transformers import AutoConfig, AutoTokenizer

from confliflow import hub
from confliflow.modeling.encoder import first_position
from confliflow.sentences import split_sentences
from confliflow.tables import in_batches


class Text(NamedTuple):
    whole: str
    windows: list[np.ndarray]  # each between [CLS] and [SEP]
    ranges: list[tuple[int, int]]  # the characters of each

    @property
    def tokens(self) -> int:
        return sum(map(len, self.windows))


@dataclass(frozen=True)
class Windows:
    tokenizer: Any
    length: int

    @classmethod
    def load(cls, model: str | Path, length: int) -> "Windows":
        folder = hub.locate(model)
        config = AutoConfig.from_pretrained(folder)
        longest = config.max_position_embeddings - first_position(config)
        return cls(AutoTokenizer.from_pretrained(folder), min(length, longest))

    @property
    def room(self) -> int:
        return self.length - 2

    def __call__(self, texts: Sequence[str]) -> list[list[np.ndarray]]:
        """Each text's windows: as few as hold it, of even size."""
        windows = []
        for encoded in self.encode(texts):
            ids = encoded.ids
            windows.append([self.framed(ids[a:b]) for a, b in pairwise(cuts(len(ids), self.room))])
        return windows

    def passages(self, texts: Sequence[str]) -> list[Text]:
        """Windows that end where sentences do, so that each can be shown as evidence."""
        return list(map(self._passages, texts, self.encode(texts)))

    def encode(self, texts: Sequence[str]) -> Iterator[Any]:
        for batch in in_batches(texts, 256):
            yield from self._backend.encode_batch(batch, add_special_tokens=False)

    def framed(self, ids: Sequence[int]) -> np.ndarray:
        opening, closing = self._frame
        return np.array([opening, *ids, closing], np.int32)

    def _passages(self, text: str, encoded: Any) -> Text:
        ids, first, last = encoded.ids, len(text) - len(text.lstrip()), len(text.rstrip())
        if len(ids) <= self.room:
            return Text(text, [self.framed(ids)], [(min(first, last), last)])
        starts, ends = np.array(encoded.offsets).T
        sentences = np.searchsorted(ends, [start for start, _ in split_sentences(text)], "right")
        words = np.flatnonzero(np.diff(encoded.word_ids)) + 1
        bounds = list(pairwise(cuts(len(ids), self.room, sentences, words)))
        return Text(
            text,
            [self.framed(ids[a:b]) for a, b in bounds],
            [(int(starts[a]) + text[starts[a]].isspace(), int(ends[b - 1])) for a, b in bounds],
        )

    @cached_property
    def _frame(self) -> tuple[int, int]:
        return self.tokenizer.cls_token_id, self.tokenizer.sep_token_id

    @cached_property
    def _backend(self) -> Any:
        backend = self.tokenizer.backend_tokenizer
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True  # "[MASK]" in an article is only text
        # Composed here and not beforehand, so that offsets point into the text as it was given.
        if "NFC" not in str(backend.normalizer):
            steps = filter(None, [normalizers.NFC(), backend.normalizer])
            backend.normalizer = normalizers.Sequence(list(steps))
        return backend


def cuts(tokens: int, room: int, *preferred: np.ndarray) -> list[int]:
    """Bounds of runs of about even size, each at a place of the first kind that has one near."""
    bounds = [0]
    while (left := tokens - bounds[-1]) > room:
        start, even = bounds[-1], math.ceil(left / math.ceil(left / room))
        for places in (*preferred, np.array([start + even])):
            first, last = np.searchsorted(places, [start + even // 2, start + room], "right")
            if len(near := places[first:last]):
                # Cutting late is free, and cutting early may cost one more run.
                late = near[near >= start + even]
                bounds.append(int(late[0] if len(late) else near[-1]))
                break
    return [*bounds, tokens]
