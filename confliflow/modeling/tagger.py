"""The trained tagger: a network that reads words, a classifier, and a CRF."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from confliflow.modeling.bilstm import LstmReader
from confliflow.modeling.crf import Crf
from confliflow.modeling.encoder import load_network
from confliflow.modeling.hardware import device, mixed_precision, tokens_at_once
from confliflow.modeling.int8 import quantize
from confliflow.modeling.packing import by_tokens
from confliflow.modeling.saved import HEADS_FILE, Trained
from confliflow.modeling.windows import Windows
from confliflow.modeling.word_states import EncoderReader, Stretch, Words
from confliflow.sentences import split_sentences
from confliflow.settings import TaggerForm
from confliflow.tagged.read import sentences_of
from confliflow.tagged.sentence import Range, Sentence
from confliflow.tagged.tags import Span, lenient_spans
from confliflow.tagged.write import span_columns


@dataclass(frozen=True)
class Prepared:
    words: list[Range]
    stretches: list[Stretch]
    # What gets a tag: the words, or the tokens of a row that came tokenised.
    units: Sequence[Range]

    @property
    def firsts(self) -> np.ndarray:
        """The word that speaks for each unit."""
        found = np.searchsorted([end for _, end in self.words], [a for a, _ in self.units], "right")
        return found.clip(max=len(self.words) - 1)


class TagHead(nn.Module):
    def __init__(self, width: int, types: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(width, 2 * types + 1)
        self.crf = Crf(types)
        # Taken from O's score. Dev picks it, to trade precision for recall.
        self.eagerness = nn.Buffer(torch.tensor(0.0))


class Tagger(Trained):
    """`Tagger.load(folder).code(texts)` gives the spans of each text."""

    kind = "tagger"
    provenance_columns = ("tagger_id", "tagger_trained_on")

    def __init__(self, reader: Any, types: Sequence[str], form: TaggerForm) -> None:
        super().__init__()
        self.reader, self.types, self.form = reader, tuple(types), form
        self.tags = ["O", *(f"{prefix}-{name}" for name in types for prefix in "BI")]
        self.heads = TagHead(reader.width, len(types))
        self.heads.crf.requires_grad_(form != "softmax")
        self.to(device())

    def prepare(self, rows: Sequence[Sentence]) -> list[Prepared]:
        ranges = [row.words() for row in rows]
        cut = self.reader.cut(list(map(_words, rows, ranges)))
        return [
            Prepared(words, stretches, (row.tokens or words) if words else ())
            for row, words, stretches in zip(rows, ranges, cut, strict=True)
        ]

    def forward(self, stretches: Sequence[Stretch]) -> Tensor:
        """Emissions: words by tags."""
        states = self.reader(stretches).float()
        with torch.autocast(device().type, enabled=False):
            return self.heads.classifier(states)

    @torch.no_grad()
    def emissions(self, rows: Sequence[Prepared]) -> list[np.ndarray]:
        """For each row, its units by tags."""
        self.eval()
        stretches = [stretch for row in rows for stretch in row.stretches]
        parts = [np.zeros((0, len(self.tags)), np.float32)]
        with mixed_precision():
            for run in by_tokens([len(stretch.ids) for stretch in stretches], tokens_at_once()):
                parts.append(self(stretches[run]).cpu().numpy())
        by_row = np.split(np.concatenate(parts), np.cumsum([len(row.words) for row in rows])[:-1])
        return [own[row.firsts] for own, row in zip(by_row, rows, strict=False)]

    def decode(self, emissions: Sequence[np.ndarray], eagerness: float) -> list[list[Span]]:
        """Spans that count units. A row is one sequence, so a span may cross windows."""
        lengths = [len(own) for own in emissions]
        if not any(lengths):
            return [[] for _ in emissions]
        scores = np.concatenate(emissions)
        scores[:, 0] -= eagerness
        tags = self.heads.crf.decode(scores, list(filter(None, lengths)))
        rows = np.split(tags, np.cumsum(lengths)[:-1])
        return [lenient_spans([self.tags[tag] for tag in row.tolist()]) for row in rows]

    def columns(self, rows: pa.Table) -> dict[str, pa.Array]:
        sentences = sentences_of(rows)
        prepared = self.prepare(sentences)
        found = self.decode(self.emissions(prepared), self.heads.eagerness.item())
        units = [row.units for row in prepared]
        found = list(map(_within_lines, found, sentences, units))
        return span_columns(rows, sentences, units, found)

    def inherit(self, earlier: "Tagger") -> None:
        """Take over the weights of a tagger whose types are the first of this one's."""
        known, (old, new) = len(earlier.tags), (earlier.heads, self.heads)
        new.classifier.weight.data[:known] = old.classifier.weight.data
        new.classifier.bias.data[:] = old.classifier.bias.data.min()
        new.classifier.bias.data[:known] = old.classifier.bias.data
        new.crf.endings.data[:known] = old.crf.endings.data
        new.crf.transitions.data[[*range(known), -1], :known] = old.crf.transitions.data
        self.seen = earlier.seen

    def save(self, out: Path, training: dict[str, Any]) -> None:
        length = None if self.form == "bilstm" else self.reader.windows.length
        label = {"types": self.types, "form": self.form, "length": length, "training": training}
        with self.saving(out, label) as folder:
            self.reader.save(folder)
            save_file(self.heads.state_dict(), folder / HEADS_FILE)

    @classmethod
    def restore(cls, folder: Path, label: dict[str, Any], int8: bool) -> Self:
        reader: nn.Module
        if label["form"] == "bilstm":
            reader = LstmReader.load(folder)
        else:
            reader = EncoderReader(load_network(folder), Windows.load(folder, label["length"]))
            if int8:
                quantize(reader.encoder, reader.windows)
        tagger = cls(reader, label["types"], label["form"])
        tagger.heads.load_state_dict(load_file(folder / HEADS_FILE))
        return tagger


def _within_lines(spans: list[Span], row: Sentence, units: Sequence[Range]) -> list[Span]:
    """A headline has no full stop, and its last name must not run on into the first paragraph."""
    parts = []
    for start, end, label in spans:
        gaps = {n: row.text[units[n - 1][1] : units[n][0]] for n in range(start + 1, end)}
        breaks = [n for n, gap in gaps.items() if "\n" in gap]
        parts += [Span(a, b, label) for a, b in pairwise([start, *breaks, end])]
    return spans if row.tokens else parts


def _words(row: Sentence, ranges: list[Range]) -> Words:
    starts = [start for start, _ in split_sentences(row.text)] if ranges else []
    places = np.searchsorted([start for start, _ in ranges], starts)
    return Words(row.spelt(ranges), places[places < len(ranges)])
