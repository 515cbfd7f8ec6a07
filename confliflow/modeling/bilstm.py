"""The Bi-LSTM-Char network of M'hamdi et al. 2019, sections 2.1 and 3.4."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pack_sequence, pad_packed_sequence

from confliflow.modeling.hardware import device
from confliflow.modeling.windows import cuts
from confliflow.modeling.word_states import Stretch, Words
from confliflow.word_vectors import WordVectors

CHARACTER_WIDTH, WORD_WIDTH, DROPOUT = 100, 300, 0.5
LONGEST_WORD, LONGEST_STRETCH = 24, 128
WEIGHTS_FILE, VOCABULARY_FILE = "bilstm.safetensors", "vocabulary.json"


class LstmReader(nn.Module):
    """Number 0 is the unknown word or character. A stretch has a row of numbers for each word:
    the word, how many characters it has, and then those."""

    width = 2 * WORD_WIDTH

    def __init__(self, words: Sequence[str], characters: Sequence[str], vector_width: int) -> None:
        super().__init__()
        self.word_numbers = {word: number for number, word in enumerate(words, 1)}
        self.character_numbers = {sign: number for number, sign in enumerate(characters, 1)}
        self.words = nn.Embedding(len(words) + 1, vector_width)
        self.characters = nn.Embedding(len(characters) + 1, CHARACTER_WIDTH)
        self.spelling = nn.LSTM(CHARACTER_WIDTH, CHARACTER_WIDTH, bidirectional=True)
        self.context = nn.LSTM(vector_width + 2 * CHARACTER_WIDTH, WORD_WIDTH, bidirectional=True)
        self.dropout = nn.Dropout(DROPOUT)
        nn.init.normal_(self.words.weight, std=0.1)

    @classmethod
    def new(cls, seen: Iterable[str], vectors: WordVectors | None) -> "LstmReader":
        """Given vectors stay frozen, so that languages stay aligned."""
        counts = Counter(seen)
        characters = sorted(set("".join(counts)))
        if vectors is None:
            # Words that were seen once stand in for those that will be new.
            lowered = Counter(word.lower() for word in counts.elements())
            return cls(sorted(w for w, n in lowered.items() if n > 1), characters, WORD_WIDTH)
        reader = cls(vectors.words, characters, vectors.matrix.shape[1])
        matrix = torch.from_numpy(vectors.matrix / (vectors.matrix.std() * 3))
        reader.words.requires_grad_(False).weight.copy_(nn.functional.pad(matrix, (0, 0, 1, 0)))
        return reader

    def cut(self, rows: Sequence[Words]) -> list[list[Stretch]]:
        numbers = {word: self._numbers(word) for word in {w for row in rows for w in row.spelt}}
        return [
            [
                Stretch(np.array([numbers[word] for word in row.spelt[a:b]]), np.arange(b - a))
                for a, b in pairwise(cuts(len(row.spelt), LONGEST_STRETCH, row.sentence_starts))
                if b > a
            ]
            for row in rows
        ]

    def forward(self, stretches: Sequence[Stretch]) -> Tensor:
        joined = np.concatenate([stretch.ids for stretch in stretches])
        distinct, places = map(torch.from_numpy, np.unique(joined, axis=0, return_inverse=True))
        sizes, distinct = distinct[:, 1], distinct.to(device())
        lengths = [len(stretch.ids) for stretch in stretches]
        with torch.autocast(device().type, enabled=False):
            signs = self.characters(distinct[:, 2:])
            _, (ends, _) = self.spelling(pack_padded_sequence(signs, sizes, True, False))
            words = torch.cat([self.words(distinct[:, 0]), *ends], 1)[places.flatten().to(device())]
            states, _ = self.context(pack_sequence(list(self.dropout(words).split(lengths)), False))
            padded, counts = pad_packed_sequence(states, batch_first=True)
            is_word = torch.arange(padded.shape[1]) < counts[:, None]
            return self.dropout(padded[is_word.to(device())])

    def save(self, folder: Path) -> None:
        save_file({name: w.clone() for name, w in self.state_dict().items()}, folder / WEIGHTS_FILE)
        lists = {"words": list(self.word_numbers), "characters": list(self.character_numbers)}
        (folder / VOCABULARY_FILE).write_text(json.dumps(lists))

    @classmethod
    def load(cls, folder: Path) -> "LstmReader":
        weights, lists = load_file(folder / WEIGHTS_FILE), (folder / VOCABULARY_FILE).read_text()
        reader = cls(**json.loads(lists), vector_width=weights["words.weight"].shape[1])
        reader.load_state_dict(weights)
        return reader

    def _numbers(self, word: str) -> list[int]:
        signs = [self.character_numbers.get(sign, 0) for sign in word[:LONGEST_WORD]] or [0]
        number = self.word_numbers.get(word) or self.word_numbers.get(word.lower(), 0)
        return [number, len(signs), *signs, *[0] * (LONGEST_WORD - len(signs))]
