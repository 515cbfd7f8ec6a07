"""Reading the articles that users already hold into the article table's columns."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path

import pyarrow as pa

from confliflow.articles import COLUMNS
from confliflow.dates import day_order, read_cell
from confliflow.files import kind_of
from confliflow.preprocessing.documents import DOCUMENT_KINDS, read_documents
from confliflow.settings import CleanSettings, outlet_of
from confliflow.tables import TABLE_KINDS, find_column, read_batches, texts_of, with_columns

IMPORT_KINDS = (*TABLE_KINDS, *DOCUMENT_KINDS)


def import_batches(path: Path, origin: str, settings: CleanSettings) -> Iterator[pa.Table]:
    """A file's rows: every article column, as text, and then the file's other columns."""
    is_table = kind_of(path) in TABLE_KINDS
    day_first = None if settings.date_order is None else settings.date_order == "day-first"
    text = settings.text if is_table and settings.text != "text" and not _is_ours(path) else "text"
    for batch in (
        read_batches(path, [text]) if is_table else read_documents(path, settings.language)
    ):
        found = {name: find_column(name, batch.column_names) for name in COLUMNS} | {"text": text}
        given = {
            name: [value.strip() or None for value in texts_of(batch, found[name] or "")]
            for name in COLUMNS
        }
        if day_first is None:
            day_first = day_order(given["date"], path)
        days = [written and read_cell(written, day_first) for written in given["date"]]
        given["date_source"] = list(map(_date_source, days, given["date"], given["date_source"]))
        given["date"] = [str(day) if day else None for day in days]
        given["origin"] = [known or origin for known in given["origin"]]
        given["news_outlet"] = list(map(_outlet, given["news_outlet"], given["url"]))
        others = {name: batch[name] for name in batch.column_names if name not in found.values()}
        if "text" in others:
            others["other_text"] = others.pop("text")
        articles = pa.table({name: pa.array(given[name], pa.string()) for name in COLUMNS})
        yield with_columns(articles, others)


def _is_ours(path: Path) -> bool:
    """An article table that a stage wrote keeps its text under `text`, whatever the user's do."""
    return {*COLUMNS} <= {*next(read_batches(path, ())).column_names}


def _date_source(day: date | str | None, written: str | None, known: str | None) -> str | None:
    if written and not day:
        return f"not a possible date: {written}"
    return known or (written and "file")


def _outlet(name: str | None, url: str | None) -> str | None:
    try:
        return name or outlet_of(url or "") or None
    except ValueError:
        return None
