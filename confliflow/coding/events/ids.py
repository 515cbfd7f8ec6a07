"""Event ids that stay the same as the corpus grows."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from confliflow.coding.columns import read_columns, read_label_column
from confliflow.coding.events.merge import vagueness
from confliflow.coding.events.reports import Report
from confliflow.errors import ConfliflowError
from confliflow.files import short_hash
from confliflow.tables import read_batches, texts_of

NEEDS = ("event_id", "reports")


def event_ids(events: Sequence[Sequence[Report]], previous: Path | None) -> list[str]:
    """An event keeps the id that its reports had. A new one is named after its first report."""
    known = _previous_ids(previous) if previous else {}
    claims = Counter(
        (number, known[report.key])
        for number, reports in enumerate(events)
        for report in reports
        if report.key in known
    )
    ids: dict[int, str] = {}
    used: set[str] = set()
    for (number, old), _ in claims.most_common():
        if number not in ids and old not in used:
            ids[number] = old
            used.add(old)
    used |= set(known.values())  # the id of an event that is gone is never given to another
    for number, (first, *_) in enumerate(events):
        if number not in ids:
            ids[number] = _new_id(first, used)
            used.add(ids[number])
    return [ids[number] for number in range(len(events))]


def holds_events(path: Path) -> bool:
    try:
        return path.is_file() and next(read_batches(path, NEEDS)) is not None
    except ConfliflowError:
        return False


def _new_id(first: Report, used: set[str]) -> str:
    # Day and town come out the same whichever outlet's report is found first.
    parts = [first.key]
    if first.location and not vagueness(first):
        parts = [str(first.when), first.location.name, str(first.location.region), min(first.what)]
    # The letter keeps a spreadsheet from reading an id such as 12e45 as a number.
    while (name := "ev" + short_hash(*parts)) in used:
        parts.append(first.key)
    return name


def _previous_ids(path: Path) -> dict[str, str]:
    table = read_columns(path, NEEDS)
    reports = read_label_column(table, "reports", path, flags=False)
    return {
        key: event
        for row, event in enumerate(texts_of(table, "event_id"))
        for key in reports[row] or ()
    }
