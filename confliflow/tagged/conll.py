"""CoNLL: a token on each line, its tag in some column, and an empty line after each sentence."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, islice
from pathlib import Path

import pyarrow as pa

from confliflow.errors import ConfliflowError, suggest
from confliflow.files import kind_of
from confliflow.tables.read import open_text

CONLL_KINDS = (".conll", ".conllu", ".bio", ".iob", ".iob2", ".txt", ".train", ".dev", ".test")
TOKEN_NAMES = ("word", "words", "token", "tokens", "form", "palabra")
TAG_NAMES = ("tag", "tags", "label", "labels", "ner", "etiqueta")
TAG = re.compile(r"O|[BIESLUM][-_].+", re.IGNORECASE)
PLAIN_TAG = re.compile(r"O|[BIESLU][-_][^\s,.]+")
LONGEST_TOKEN = 30
NOT_A_TOKEN = re.compile(r"-DOCSTART-|# *[\w.\- ]+ =|#(begin|end) document")
NUMBERING = re.compile(r"(Sentence:? *)?\d*")
LINE = "line"


def is_conll(path: Path) -> bool:
    """A `.txt` file may be an article instead, and a `.tsv` file a table."""
    if kind_of(path) not in (".txt", ".tsv"):
        return kind_of(path) in CONLL_KINDS
    with open_text(path) as file:
        lines = [line.strip() for line in islice(file, 1000) if not NOT_A_TOKEN.match(line)]
    is_text = kind_of(path) == ".txt"
    rows = [line.split(None if is_text else "\t") for line in lines if line]
    has_tags = 2 * sum(any(map(PLAIN_TAG.fullmatch, row[1:])) for row in rows) >= len(rows)
    if is_text:
        return has_tags or all(len(row) == 1 and len(row[0]) < LONGEST_TOKEN for row in rows)
    return has_tags and "" in lines[1:-1] and "text" not in map(str.casefold, rows[0])


def read_conll(path: Path, token: str | None = None, tag: str | None = None) -> pa.Table:
    """Rows of `tokens`, `tags` if there are any, and the `line` of the first token.

    `token` and `tag` pick columns, by header or by number.
    """
    lines = _cells(path)
    if not any(cells for _, cells in lines):
        raise ConfliflowError(f"{path} has no rows.")
    place = next(place for place, (_, cells) in enumerate(lines) if cells)
    header = [cell.casefold() for cell in lines[place][1]]
    if {*TOKEN_NAMES, token and token.casefold()} & set(header) and not any(
        map(TAG.fullmatch, header)
    ):
        del lines[place]
    else:
        header = []
    columns = list(zip(*(cells for _, cells in lines if cells), strict=True)) or [()]
    numbering = [all(map(NUMBERING.fullmatch, column)) for column in columns]
    first_word = numbering.index(False) if False in numbering else 0
    words = _pick(token, TOKEN_NAMES, header, len(columns), first_word, path)
    tagged = [n for n in range(words + 1, len(columns)) if all(map(TAG.fullmatch, columns[n]))]
    tags = _pick(tag, TAG_NAMES, header, len(columns), max(tagged, default=len(columns) - 1), path)
    # Weibo NER writes each character with its place in the word.
    is_indexed = len(columns[words]) > 20 and all(w[1:][-1:].isdecimal() for w in columns[words])

    sentences = [list(run) for filled, run in groupby(lines, lambda line: bool(line[1])) if filled]
    table = {"tokens": [[c[words][0] if is_indexed else c[words] for _, c in s] for s in sentences]}
    if tags != words:
        table["tags"] = [[cells[tags] for _, cells in sentence] for sentence in sentences]
    return pa.table(table | {LINE: pa.array([sentence[0][0] for sentence in sentences])})


def _cells(path: Path) -> list[tuple[int, list[str]]]:
    with open_text(path) as file:
        lines = [
            (n, line.rstrip()) for n, line in enumerate(file, 1) if not NOT_A_TOKEN.match(line)
        ]
    has_tabs = 2 * sum("\t" in line for _, line in lines) > sum(bool(line) for _, line in lines)
    separator = re.compile(r" *\t *" if has_tabs else r"[ \t]+")
    rows = [(n, separator.split(line.lstrip(" ")) if line else []) for n, line in lines]
    widths = Counter(len(cells) for _, cells in rows if cells)
    for number, cells in rows:
        if cells and len(cells) != (usual := max(widths, key=widths.__getitem__)):
            raise ConfliflowError(
                f"{path}, line {number}: {len(cells)} columns, where the other lines have {usual}. "
                "CoNLL has one token on each line."
            )
    return rows


def _pick(
    wanted: str | None,
    usual: Sequence[str],
    header: list[str],
    width: int,
    default: int,
    path: Path,
) -> int:
    if wanted is None or (wanted.casefold() in usual and wanted.casefold() not in header):
        return next((header.index(name) for name in usual if name in header), default)
    numbers = [str(number + 1) for number in range(width)]
    for names in (header, numbers):
        if wanted.casefold() in names:
            return names.index(wanted.casefold())
    raise ConfliflowError(f"{path} has no column {wanted!r}. {suggest(wanted, header or numbers)}")
