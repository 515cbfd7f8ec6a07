"""CoNLL: a token on each line, its tag in some column, and an empty line after each sentence."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, islice
from pathlib import Path

import pyarrow as pa

from confliflow.errors import ConfliflowError, suggest
from confliflow.files import kind_of
from confliflow.tables import find_column
from confliflow.tables.limits import MAX_CELL_CHARACTERS
from confliflow.tables.spreadsheets import HEADER_WITHIN_ROWS
from confliflow.tables.workbooks import WORKBOOK_KINDS, read_sheets
from confliflow.text_files import read_lines, read_text

CONLL_KINDS = (".conll", ".conllu", ".bio", ".iob", ".iob2", ".txt", ".train", ".dev", ".test")
TOKEN_NAMES = ("word", "words", "token", "tokens", "form", "palabra", "palavra")
TAG_NAMES = ("tag", "tags", "label", "labels", "ner", "etiqueta")
TAG = re.compile(r"O|[BIESLUM][-_].+", re.IGNORECASE)
PLAIN_TAG = re.compile(r"[Oo]|([BIESLU][-_]|[bi]-)[^\s,.]+")
LONGEST_TOKEN = 30
NOT_A_TOKEN = re.compile(r"-DOCSTART-|# *[\w.\- ]+ =|#(begin|end) document")
NUMBERING = re.compile(r"(Sentence:? *)?\d*")
SNIFFED_LINES, SNIFFED_CHARACTERS = 1000, 2000
LINE = "line"

Line = tuple[int, list[str]]  # its number, and its cells


def is_conll(path: Path) -> bool:
    """A `.txt` file may be an article instead, and a spreadsheet a table."""
    if kind_of(path) not in (".txt", ".tsv", ".csv", *WORKBOOK_KINDS):
        return kind_of(path) in CONLL_KINDS
    lines = [cells for _, cells in _lines(path, SNIFFED_LINES)]
    rows = list(filter(None, lines))
    untagged = [row for row in rows[:HEADER_WITHIN_ROWS] if not any(map(TAG.fullmatch, row))]
    if kind_of(path) == ".txt":
        return _has_tags(rows) or all(len(row) == 1 and len(row[0]) < LONGEST_TOKEN for row in rows)
    is_table = any(find_column("text", row) for row in untagged)
    return _has_tags(rows) and [] in lines[1:-1] and not is_table


def _has_tags(rows: list[list[str]]) -> bool:
    """Whether most rows are alike and have a tag in one place. Portuguese prose has many an `O`."""
    found = Counter(
        (len(row), place)
        for row in rows
        for place, cell in enumerate(row)
        if 1 < len(row) <= max(len(rows), 4) and PLAIN_TAG.fullmatch(cell)
    )
    return 2 * max(found.values(), default=0) > len(rows)


def read_conll(path: Path, token: str | None = None, tag: str | None = None) -> pa.Table:
    """Rows of `tokens`, `tags` if there are any, and the `line` of the first token.

    `token` and `tag` pick columns, by header or by number.
    """
    header, lines = _split_header(_lines(path), {*TOKEN_NAMES, (token or "word").casefold()})
    if not any(cells for _, cells in lines):
        raise ConfliflowError(f"{path} has no rows.")
    _check_widths(lines, path)
    columns = list(zip(*(cells for _, cells in lines if cells), strict=True))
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


def _lines(path: Path, first: int | None = None) -> list[Line]:
    if kind_of(path) in WORKBOOK_KINDS:
        rows = max(read_sheets(path), key=len)[:first]
    else:
        head = (line[:SNIFFED_CHARACTERS] for line in islice(read_lines(path), first))
        rows = _cells([line.rstrip() for line in (head if first else read_text(path).split("\n"))])
    # A spreadsheet pads its rows with empty cells.
    used = max((place for row in rows for place, cell in enumerate(row) if cell), default=0)
    return [
        (number, [cell.strip(" ") for cell in row[: used + 1]] if any(row) else [])
        for number, row in enumerate(rows, 1)
        if not NOT_A_TOKEN.match(" ".join(row))
    ]


def _cells(lines: list[str]) -> list[list[str]]:
    filled = list(filter(None, lines))

    def are_most(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line)) for line in filled) > len(filled)

    if are_most("\t"):
        # In CoNLL proper a quotation mark is a token. A spreadsheet writes it as four.
        is_quoted = are_most('^".*"$') or any('""""' in line for line in filled)
        return [_split(line, "\t") if is_quoted else line.split("\t") for line in lines]
    for separator in ";,":
        if are_most(rf'{separator} ?"?({PLAIN_TAG.pattern})"?({separator}|$)'):
            return [_split(line, separator) for line in lines]
    return [re.findall(r"[^ \t]+", line) for line in lines]


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:MAX_CELL_CHARACTERS]], delimiter=separator))


def _split_header(lines: list[Line], token_names: set[str]) -> tuple[list[str], list[Line]]:
    """The column names, if there are any, and the lines below them or below a title."""
    head = [[cell.casefold() for cell in cells] for _, cells in lines[:HEADER_WITHIN_ROWS]]
    tagged = next((n for n, cells in enumerate(head) if any(map(TAG.fullmatch, cells[1:]))), 0)
    for place, cells in enumerate(head[: max(tagged, 1)]):
        if token_names & set(cells) and not any(map(TAG.fullmatch, cells)):
            return cells, lines[place + 1 :]
    is_title = tagged and not head[tagged - 1] and len(head[tagged]) not in map(len, head[:tagged])
    return [], lines[tagged:] if is_title else lines


def _check_widths(lines: list[Line], path: Path) -> None:
    ((usual, _),) = Counter(len(cells) for _, cells in lines if cells).most_common(1)
    for number, cells in lines:
        if cells and len(cells) != usual:
            raise ConfliflowError(
                f"{path}, line {number}: {len(cells)} columns, where the other lines have {usual}. "
                "CoNLL has one token on each line."
            )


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
