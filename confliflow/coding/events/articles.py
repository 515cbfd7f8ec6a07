"""Coded articles, from `predict` or from a table of the user's own."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import pyarrow as pa

from confliflow.coding.columns import (
    column_batches,
    read_columns,
    read_dates,
    read_label_column,
)
from confliflow.coding.events.lexicon import language_of
from confliflow.errors import ConfliflowError
from confliflow.event_settings import EventSettings
from confliflow.files import short_hash
from confliflow.labels import FLAGS
from confliflow.tables import column, find_column, read_batches, texts_of
from confliflow.tables.columns import as_text
from confliflow.tagged.tags import Span

ABOUT = ("id", "url", "news_outlet", "country", "language", "story", "title", "model_id")
NOT_ACTIONS = ("id", "trained_on", "story")

# For each label, the ranges of the text that the model gave as its evidence.
Labelled = dict[str, list[tuple[int, int]]]


@dataclass(frozen=True)
class Article:
    key: str  # the same whenever the article is read, and different for another with its id
    text: str
    published: date | None
    written_date: str | None
    fetched_at: str
    about: dict[str, str | None]
    who: Labelled
    what: Labelled | None  # None if the article was not coded
    where: Labelled
    spans: list[Span]
    is_classified: bool  # if not, a tagger's triggers are the actions


def read_articles(path: Path, settings: EventSettings) -> Iterator[Article]:
    named = [name for name in (settings.who, settings.where, *settings.what) if name]
    first = next(read_batches(path, [*named, *{settings.text} - {"text"}]))
    roles = {
        "who": [settings.who or "who"],
        "what": list(settings.what) or _action_columns(first, path),
        "where": [settings.where or "where"],
    }
    label_names = [name for names in roles.values() for name in names]
    needs = [
        name for name in (settings.text, *label_names) if find_column(name, first.column_names)
    ]
    # Whether a column is 0/1, and the order of day and month, show only in the whole file.
    whole = read_columns(path, needs[settings.text in needs :] or needs, ["date"])
    labels = {
        name: read_label_column(whole, name, path, flags=name in roles["what"])
        for name in label_names
        if name in whole.column_names
    }
    blank = pa.chunked_array([pa.nulls(len(whole))])
    written = whole["date"] if "date" in whole.column_names else blank
    dates, date_of = read_dates(written, path, settings.date_order)
    optional = [*ABOUT, "fetched_at", "spans", *(f"{name}_evidence" for name in labels)]
    row = 0
    for batch in column_batches(path, needs, optional):
        cells = {name: column(batch, name) for name in optional}
        for number, text in enumerate(texts_of(batch, settings.text)):
            where = f"{path}, row {row + 1}"
            given = {
                role: _labelled(
                    [
                        (labels[n][row], cells[f"{n}_evidence"][number])
                        for n in names
                        if n in labels
                    ],
                    len(text),
                    where,
                )
                for role, names in roles.items()
            }
            about = {name: as_text(cells[name][number]) or None for name in ABOUT}
            about["language"] = about["language"] or language_of(text)
            day = dates[date_of[row]]
            identity = about["id"] or about["url"] or f"{about['news_outlet']} {day}"
            key = short_hash(identity, text or str(given))
            spans = _spans(cells["spans"][number], len(text), where)
            yield Article(
                key=key,
                text=text,
                published=date.fromisoformat(day) if day and len(day) == 10 else None,
                written_date=day,
                fetched_at=as_text(cells["fetched_at"][number]) or "",
                about=about | {"id": about["id"] or key},
                who=given["who"] or {},
                what=given["what"] if roles["what"] else {},
                where=given["where"] or {},
                spans=spans,
                is_classified=bool(roles["what"]),
            )
            row += 1


def _action_columns(first: pa.Table, path: Path) -> list[str]:
    """`what`, or the one other kind of label that the table has."""
    for usual in ("what", "label", "labels", "event_type"):
        if find_column(usual, first.column_names):
            return [usual]
    others = [name for name in first.column_names if name not in ("who", "where", *NOT_ACTIONS)]
    scored = [name for name in others if f"{name}_scores" in others]
    values = {name: {text.lower() for text in texts_of(first, name)} - {""} for name in others}
    flags = [name for name in others if values[name] and values[name] <= FLAGS.keys()]
    if not (scored or flags or "spans" in others or not len(first)):
        raise ConfliflowError(
            f"{path}: name the column that says what happened (--what). "
            f"It has: {', '.join(first.column_names[:30])}."
        )
    return scored or flags


def _labelled(
    columns: Sequence[tuple[tuple[str, ...] | None, Any]], length: int, where: str
) -> Labelled | None:
    if all(labels is None for labels, _ in columns):
        return None
    found: Labelled = {}
    for labels, evidence in columns:
        spans = _spans(evidence, length, where)
        for label in labels or ():
            found[label] = [(s.start, s.end) for s in spans if s.label.lower() == label.lower()]
    return found


def _spans(cell: Any, length: int, where: str) -> list[Span]:
    try:
        items = json.loads(cell) if isinstance(cell, str) else cell
        spans = [Span(int(i["start"]), int(i["end"]), str(i["label"])) for i in items or ()]
    except (ValueError, TypeError, KeyError):
        raise ConfliflowError(
            f"{where}: {str(cell)[:50]!r} is not a JSON list of label, start and end."
        ) from None
    if length and any(not 0 <= span.start <= span.end <= length for span in spans):
        raise ConfliflowError(
            f"{where}: an offset lies outside the text. Was the text changed after it was coded?"
        )
    return spans
