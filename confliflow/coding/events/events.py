"""The events stage."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from confliflow.coding.columns import check_apart, one_table
from confliflow.coding.events.articles import read_articles
from confliflow.coding.events.ids import event_ids
from confliflow.coding.events.merge import merge, vagueness
from confliflow.coding.events.pairing import SentenceCoder
from confliflow.coding.events.reports import Report, find_reports
from confliflow.coding.schemas import EVENTS, schema_of
from confliflow.event_settings import EventSettings
from confliflow.files import Place, Places, find_files
from confliflow.progress import track
from confliflow.tables import TABLE_KINDS, check_output, in_batches, table_writer
from confliflow.tally import Tally

T = TypeVar("T")
Account = tuple[str, list[Report] | None]  # an article's key, and its reports if it was coded

PRECISIONS = ("day", "week", "month", "year", "published")
KINDS = ("town", "region", "country")


def events(
    coded: Places,
    out: Place,
    settings: EventSettings = EventSettings(),
    *,
    previous: Place | None = None,
    model: Place | None = None,
) -> Tally:
    """Write one row for each event. The tally counts articles; its figures count events.

    Events that are in the table `previous` keep their ids. With a `model`, the sentences of an
    article that has several labels are coded one by one, to see which label belongs to which.
    """
    paths = find_files(coded, TABLE_KINDS)
    check_apart(out, *paths)
    check_output(out)
    code = _sentence_coder(model) if model else None
    return merge_accounts(find_accounts(paths, settings, code), out, previous)


def find_accounts(
    paths: Sequence[Path], settings: EventSettings, code: SentenceCoder | None = None
) -> Iterator[Account]:
    """Most of the work. Each article is read alone, so a project does this by shard."""
    articles = (article for path in paths for article in read_articles(path, settings))
    for article in track(articles, "finding events", "articles"):
        yield article.key, None if article.what is None else find_reports(article, code)


def merge_accounts(accounts: Iterable[Account], out: Place, previous: Place | None) -> Tally:
    reports: list[Report] = []
    seen: set[str] = set()
    fates: Counter[str] = Counter()
    for article, found in accounts:
        if article in seen or found is None:
            fates["repeated" if article in seen else "not coded"] += 1
            continue
        seen.add(article)
        fates["used" if found else "no action"] += 1
        reports += found
    with table_writer(out) as writer:
        merged = merge(reports)
        ids = event_ids(merged, one_table(previous) if previous else None)
        rows = sorted(map(_row, ids, merged), key=lambda r: (r["date"] or "9999", r["event_id"]))
        for batch in in_batches(rows):
            writer.add(pa.Table.from_pylist(batch, schema_of(EVENTS)))
    figures = {
        "events": len(rows),
        "reports": len(reports),
        "with_day": sum(row["date_precision"] == "day" for row in rows),
        "with_country": sum(bool(row["country"]) for row in rows),
        "with_region": sum(bool(row["region"]) for row in rows),
    }
    return Tally(fates.total(), fates.pop("used", 0), fates, figures)


def _sentence_coder(model: Place) -> SentenceCoder:
    from confliflow.modeling.coder import Coder

    coder = Coder.load(model)

    def labels(row: dict[str, Any]) -> Collection[str]:
        names = [name for name in row if f"{name}_scores" in row and row[name]]
        cells = (name if row[name] == 1 else row[name] for name in names)
        return {label for cell in cells for label in (cell if isinstance(cell, list) else [cell])}

    return lambda sentences: list(map(labels, coder.code(sentences)))


def _row(event_id: str, reports: Sequence[Report]) -> dict[str, Any]:
    """The commonest of the most exact days and places; the passage of the fullest report."""
    dated = [report.when for report in reports if report.when]
    votes = Counter((when.first, when.precision) for when in dated)
    when = min(
        dated,
        key=lambda w: (PRECISIONS.index(w.precision), -votes[w.first, w.precision], w.first),
        default=None,
    )
    located = [(report, report.location) for report in reports if report.location]
    placed, location = min(
        located[:50],
        key=lambda pair: (
            -sum(pair[1].holds(other) or other.holds(pair[1]) for _, other in located)
            - len(located) * (2 - KINDS.index(pair[1].kind)) / 2
        ),
        default=(next((report for report in reports if report.place), reports[0]), None),
    )
    town = location if location and location.kind == "town" else None
    fullest = min(reports, key=vagueness)
    sources = _distinct(report.about["id"] for report in reports)
    published = [report.published for report in reports if report.published]
    return {
        "event_id": event_id,
        "date": str(when) if when else None,
        "date_precision": when.precision if when else None,
        "date_first": str(when.first) if when and when.precision != "published" else None,
        "date_last": str(when.last) if when else None,
        "date_words": when.words if when else None,
        "who": _agreed([report.who for report in reports]),
        "what": _agreed([report.what for report in reports]),
        "where": _agreed([report.where for report in reports]),
        "place": placed.place,
        "country": location.country if location else None,
        "region": location.region if location else None,
        "town": town.name if town else None,
        "latitude": town.latitude if town else None,
        "longitude": town.longitude if town else None,
        "trigger": fullest.trigger,
        "actors": fullest.actors,
        "passage": fullest.passage or None,
        "passage_source": fullest.about["id"],
        "passage_start": fullest.start,
        "passage_end": fullest.end,
        "n_sources": len({report.article for report in reports}),
        "sources": sources,
        "outlets": _distinct(report.about["news_outlet"] for report in reports),
        "urls": _distinct(report.about["url"] for report in reports),
        "first_published": str(min(published)) if published else None,
        "model_id": fullest.about["model_id"],
        "reports": [report.key for report in reports],
    }


def _agreed(labels: Sequence[tuple[str, ...]]) -> list[str]:
    """The labels given at least half as often as the commonest, so one stray report adds none."""
    votes = Counter(label for given in labels for label in given)
    return sorted(label for label, count in votes.items() if 2 * count >= max(votes.values()))


def _distinct(values: Iterable[T | None]) -> list[T]:
    return list(dict.fromkeys(value for value in values if value))
