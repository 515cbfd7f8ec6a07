"""The article table that stages hand to each other."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from confliflow.errors import ConfliflowError
from confliflow.files import short_hash
from confliflow.tables import find_column, texts_of, with_columns
from confliflow.tables.columns import concat
from confliflow.tables.limits import MAX_CELL_CHARACTERS
from confliflow.tables.spreadsheets import HEADER_WITHIN_ROWS
from confliflow.text_files import read_text

COLUMNS = (
    "id",
    "url",
    "news_outlet",
    "country",
    "language",
    "section",
    "title",
    "date",
    "date_source",
    "text",
    "fetched_at",
    "origin",
    "story",
)
SCHEMA = pa.schema([(name, pa.string()) for name in COLUMNS])
LANGUAGE_SAMPLE_CHARACTERS = 1500
USUAL_LANGUAGES, USUAL_BONUS = ("es", "pt", "en"), 0.85


def article_table(rows: Iterable[Mapping[str, Any]], *extra: str) -> pa.Table:
    schema = pa.schema([*SCHEMA, *((name, pa.string()) for name in extra)])
    return pa.Table.from_pylist(list(rows), schema)


def read_article(path: Path) -> str:
    """A text file that holds one article."""
    text = read_text(path, MAX_CELL_CHARACTERS)
    # Excel's "Text" formats end in .txt too, and a whole table must not pass for one article.
    head = (line.split("\t") for line in text.split("\n", HEADER_WITHIN_ROWS)[:-1] if "\t" in line)
    if any(find_column("text", cells) for cells in head):
        raise ConfliflowError(f"{path} holds a table, not one article. Rename it to end in .tsv.")
    return text


def detect_language(text: str) -> str | None:
    from resiliparse.parse.lang import detect_fast

    likeliest: Any = detect_fast(text[:LANGUAGE_SAMPLE_CHARACTERS].lower(), n_results=4)
    ranks: dict[str, int] = dict(likeliest)
    # Spanish is easily taken for Galician, and Galician is rarely what users bring.
    return min(
        ranks,
        key=lambda code: ranks[code] * (USUAL_BONUS if code in USUAL_LANGUAGES else 1),
        default=None,
    )


def sample_rows(table: pa.Table, size: int | None, text: str = "text") -> pa.Table:
    """A random sample, in order, that changes little as the corpus grows."""
    if size is None or len(table) <= size:
        return table
    lots = [short_hash("sample", value) for value in texts_of(table, text)]
    return table.take(np.sort(np.argsort(lots, kind="stable")[:size]))


def sample_batches(
    batches: Iterable[pa.Table], size: int, text: str = "text"
) -> tuple[pa.Table, int]:
    """As `sample_rows`, without holding all the rows. Also gives how many were left out."""
    sample, rows = pa.table({}), 0
    for batch in batches:
        sample, rows = sample_rows(concat([sample, batch]), size, text), rows + len(batch)
    return sample, rows - len(sample)


def stories_of(table: pa.Table) -> list[str]:
    """A row with no `story` shares one only with its exact copies."""
    given = zip(texts_of(table, "story"), texts_of(table), strict=True)
    return [story or short_hash(text) for story, text in given]


def first_copies(table: pa.Table, seen: set[str]) -> Iterator[bool]:
    """Whether each row is the first of its story."""
    for story in stories_of(table):
        yield story not in seen
        seen.add(story)


def divide(table: pa.Table, reasons: Sequence[str | None]) -> tuple[pa.Table, pa.Table]:
    """The rows with no reason against them, and the others, each with its `reason`."""
    why = pa.array(reasons, pa.string())
    return table.filter(why.is_null()), with_columns(table, {"reason": why}).filter(why.is_valid())
