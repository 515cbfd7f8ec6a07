"""Keyword lists, and finding all their words and phrases in one pass over a batch of texts."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from confliflow.errors import ConfliflowError
from confliflow.files import kind_of
from confliflow.preprocessing.inflection import forms
from confliflow.settings import FilterSettings
from confliflow.tables.workbooks import WORKBOOK_KINDS, read_sheets
from confliflow.text_files import MAX_TYPED_CHARACTERS, read_text
from confliflow.words import fold, split_words

LISTS = Path(__file__).parent / "lists"
LANGUAGES = {"default": ("es", "pt", "en"), "thesis": ("es",), "none": ()}
IS_PATTERN = re.compile(r"^~?/.+/$|[\\|\[?]")
ACCENTS = re.compile("[\u0300-\u036f]")


@dataclass(frozen=True)
class Keyword:
    name: str
    relevant: bool
    # Sport borrows words such as "ataque". They are listed with "~", and need other evidence.
    ambiguous: bool = False
    words: tuple[frozenset[str], ...] = ()  # the forms of each word
    pattern: re.Pattern[str] | None = None
    own: bool = False  # the user's, which wins over a packaged keyword


def load_keywords(settings: FilterSettings) -> list[Keyword]:
    keywords: list[Keyword] = []
    for path, relevant in ((settings.relevant, True), (settings.irrelevant, False)):
        if path is not None:
            keywords += _read_list(Path(path), relevant, None)
    for language in LANGUAGES[settings.keywords]:
        for side in ("relevant", "irrelevant"):
            path = LISTS / f"{settings.keywords}-{language}-{side}.txt"
            keywords += _read_list(path, side == "relevant", language)
    if settings.min_relevant and not any(keyword.relevant for keyword in keywords):
        raise ConfliflowError("There are no relevant keywords. Name a file of them, or a list.")
    return keywords


def _read_list(path: Path, relevant: bool, language: str | None) -> Iterator[Keyword]:
    if not path.is_file():
        raise ConfliflowError(f"{path}: no such keyword file.")
    for number, entry in _entries(path):
        name, ambiguous = entry.removeprefix("~"), entry.startswith("~")
        if IS_PATTERN.search(name) or "*" in name:
            yield Keyword(name, relevant, ambiguous, pattern=_compile(name, path, number))
        elif words := tuple(forms(word, language) for word in fold(name).split()):
            yield Keyword(name, relevant, ambiguous, words, own=language is None)


def _entries(path: Path) -> Iterator[tuple[int, str]]:
    """Each entry with its line, without the padding and the quotes that a spreadsheet adds."""
    if kind_of(path) in WORKBOOK_KINDS:
        rows = [row for sheet in read_sheets(path) for row in sheet]
    else:
        lines = (n.strip(' ,;\t"') for n in read_text(path, MAX_TYPED_CHARACTERS).split("\n"))
        rows = [[n] if IS_PATTERN.search(n) else re.split(r"[,;\t](?!\d)", n) for n in lines]
    for number, row in enumerate(rows, 1):
        if row and not row[0].lstrip().startswith("#"):
            yield from ((number, cell.strip().strip('"')) for cell in row)


def _compile(entry: str, path: Path, number: int) -> re.Pattern[str]:
    source = _unaccented(entry.strip("/"))
    if re.fullmatch(r"[\w ]+\*", entry):
        source = source[:-1] + r"\w*"
    try:
        return re.compile(rf"(?<!\w)(?:{source})(?!\w)", re.IGNORECASE)
    except re.error as error:
        raise ConfliflowError(
            f"{path}, line {number}: {entry!r} is not a valid regular expression ({error.msg})."
        ) from None


def _unaccented(text: str) -> str:
    return ACCENTS.sub("", unicodedata.normalize("NFD", text))


class Matcher:
    """At each word the longest keyword wins, so `ataque al corazón` is no hit for `ataque`."""

    def __init__(self, keywords: Sequence[Keyword]) -> None:
        self._patterns = [(k, k.pattern) for k in keywords if k.pattern]
        self._starting_with = defaultdict(list)
        self._alone: set[str] = set()
        self._second: set[str] = set()
        for keyword in (k for k in keywords if k.words):
            for form in keyword.words[0]:
                self._starting_with[form].append(keyword)
            if len(keyword.words) == 1:
                self._alone |= keyword.words[0]
            else:
                self._second |= keyword.words[1]
        for form, rivals in self._starting_with.items():
            if len(rivals) > 1:  # `robo` is itself before it is a form of `robar`
                rivals.sort(key=lambda k: (-len(k.words), not k.own, fold(k.name).strip() != form))

    def hits(self, texts: Sequence[str]) -> tuple[list[list[Keyword]], list[int]]:
        """Each text's hits, and its number of words."""
        words = split_words(texts)
        vocabulary, ids = words.vocabulary, words.ids
        first, alone, second = (
            np.array([word in known for word in vocabulary], bool)[ids]
            for known in (self._starting_with, self._alone, self._second)
        )
        places = np.flatnonzero(alone | (first & np.roll(second, -1)))
        lengths = np.bincount(words.text_of, minlength=len(texts))
        ends = lengths.cumsum().tolist()
        hits: list[list[Keyword]] = [[] for _ in texts]
        free = 0
        for place, text in zip(places.tolist(), words.text_of[places].tolist(), strict=True):
            for keyword in self._starting_with[vocabulary[ids[place]]] if place >= free else ():
                size = len(keyword.words)
                if place + size <= ends[text] and all(
                    vocabulary[ids[place + n]] in keyword.words[n] for n in range(1, size)
                ):
                    hits[text].append(keyword)
                    free = place + size
                    break
        for found, plain in (
            zip(hits, map(_unaccented, texts), strict=True) if self._patterns else ()
        ):
            found += [k for k, pattern in self._patterns for m in pattern.finditer(plain) if m[0]]
        return hits, lengths.tolist()
