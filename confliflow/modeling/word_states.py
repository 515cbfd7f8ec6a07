"""An encoder's state for each word of a text of any length."""

from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from confliflow.modeling.encoder import encode
from confliflow.modeling.hardware import device, tokens_at_once
from confliflow.modeling.packing import by_tokens, pack
from confliflow.modeling.windows import Windows, cuts

WORD_START = "▁"


class Words(NamedTuple):
    spelt: list[str]
    sentence_starts: np.ndarray  # as word numbers


class Stretch(NamedTuple):
    """As many words as a network reads at once."""

    ids: np.ndarray
    firsts: np.ndarray  # for each word, the place in `ids` where it begins


class EncoderReader(nn.Module):
    """A word's state is that of its first token."""

    def __init__(self, encoder: Any, windows: Windows) -> None:
        super().__init__()
        self.encoder, self.windows, self.width = encoder, windows, encoder.config.hidden_size

    def cut(self, rows: Sequence[Words]) -> list[list[Stretch]]:
        pieces = self._pieces(list({word for row in rows for word in row.spelt}))
        return [self._stretches([pieces[word] for word in row.spelt], row) for row in rows]

    def forward(self, stretches: Sequence[Stretch]) -> Tensor:
        states = []
        for run in by_tokens([len(stretch.ids) for stretch in stretches], tokens_at_once()):
            batch = pack([stretch.ids for stretch in stretches[run]], device())
            starts = np.cumsum([0, *batch.lengths[:-1]])
            places = np.concatenate(
                [s.firsts + n for s, n in zip(stretches[run], starts, strict=True)]
            )
            states.append(encode(self.encoder, batch)[torch.from_numpy(places).to(device())])
        return torch.cat(states)

    def save(self, folder: Path) -> None:
        self.encoder.save_pretrained(folder)
        self.windows.tokenizer.save_pretrained(folder)

    def _pieces(self, words: list[str]) -> dict[str, list[int]]:
        """Every word gets a token. SentencePiece's bare space is left out: it tells nothing."""
        tokenizer, room = self.windows.tokenizer, self.windows.room
        space, unknown = tokenizer.backend_tokenizer.token_to_id(WORD_START), tokenizer.unk_token_id
        return {
            word: [token for token in encoded.ids if token != space][:room] or [unknown]
            for word, encoded in zip(words, self.windows.encode(words), strict=True)
        }

    def _stretches(self, pieces: list[list[int]], row: Words) -> list[Stretch]:
        if not pieces:
            return []
        ids = list(chain.from_iterable(pieces))
        firsts = np.cumsum([0, *map(len, pieces[:-1])])
        stretches = []
        for start, end in pairwise(
            cuts(len(ids), self.windows.room, firsts[row.sentence_starts], firsts)
        ):
            own = firsts[slice(*np.searchsorted(firsts, [start, end]))]
            if len(own):
                stretches.append(Stretch(self.windows.framed(ids[start:end]), own - start + 1))
        return stretches
