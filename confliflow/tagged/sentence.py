"""A text as a tagger sees it: words, and where each lies."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import regex

from confliflow.tagged.tags import Span

Range = tuple[int, int]

# A character of Chinese or Japanese, a number, a word with its accents, or any other sign.
WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]|\d+(?:[.,:]\d+)+"
    r"|[[\p{L}\p{M}\p{N}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+|(?=\S)\X",
    regex.V1,
)


@dataclass(frozen=True)
class Sentence:
    """One row, which may hold many sentences. `spans` count characters."""

    text: str
    spans: tuple[Span, ...] = ()
    tokens: tuple[Range, ...] | None = None  # if the row came tokenised
    tags: tuple[str, ...] | None = None  # as they were written
    language: str | None = None

    def words(self) -> list[Range]:
        """The product's own words, so that training sees what raw text will give.

        A span that begins or ends inside a word cuts it in two.
        """
        parts = [*((span.start, span.end) for span in self.spans), *(self.tokens or ())]
        edges = sorted({edge for part in parts for edge in part})
        ranges = []
        for word in WORD.finditer(self.text):
            start, end = word.span()
            for edge in edges[bisect_right(edges, start) : bisect_left(edges, end)]:
                ranges.append((start, edge))
                start = edge
            ranges.append((start, end))
        return ranges

    def spelt(self, ranges: Sequence[Range]) -> list[str]:
        return [unicodedata.normalize("NFC", self.text[start:end]) for start, end in ranges]


def joined(tokens: Sequence[str]) -> tuple[str, tuple[Range, ...]]:
    starts = accumulate((len(token) + 1 for token in tokens), initial=0)
    return " ".join(tokens), tuple((s, s + len(t)) for s, t in zip(starts, tokens, strict=False))


def located(tokens: Sequence[str], text: str) -> tuple[Range, ...] | None:
    """Where the tokens lie in a text, or None if they are not all there in order."""
    ranges, end = [], 0
    for token in tokens:
        if (start := text.find(token, end)) < 0:
            return None
        ranges.append((start, end := start + len(token)))
    return tuple(ranges)


def to_characters(spans: Sequence[Span], ranges: Sequence[Range]) -> list[Span]:
    return [Span(ranges[start][0], ranges[end - 1][1], label) for start, end, label in spans]


def to_words(spans: Sequence[Span], ranges: Sequence[Range]) -> list[Span]:
    starts = [start for start, _ in ranges]
    found = (Span(bisect_left(starts, a), bisect_left(starts, b), label) for a, b, label in spans)
    return [span for span in found if span.start < span.end]
