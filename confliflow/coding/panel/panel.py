"""The panel stage."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from confliflow.coding.columns import (
    LabelColumn,
    check_apart,
    is_true,
    one_table,
    read_columns,
    read_dates,
    read_label_column,
)
from confliflow.coding.panel.audit import Audit, check_random, read_audit
from confliflow.coding.panel.correction import Audited, Cells, Corrected, correct
from confliflow.coding.panel.grid import Grid
from confliflow.coding.panel.periods import NO_PERIOD, Calendar, watched_share
from confliflow.coding.panel.sample import KEYS
from confliflow.coding.panel.truth import true_labels
from confliflow.errors import ConfliflowError
from confliflow.event_settings import PanelSettings
from confliflow.files import Place
from confliflow.labels import MAX_LABELS
from confliflow.progress import log, track
from confliflow.tables import Spool, check_output, table_writer
from confliflow.tally import Tally

MAX_ROWS = 20_000_000
# Draws behind each interval. A large panel takes fewer, so that it stays quick.
MAX_DRAWS, MIN_DRAWS, ALL_DRAWS = 2000, 200, 8_000_000


@dataclass(frozen=True)
class _Rows:
    """Where the coded rows lie. A row with two places counts in both."""

    at: sparse.csr_array  # rows by places
    period: np.ndarray
    trained: np.ndarray


def panel(
    coded: Place,
    out: Place,
    settings: PanelSettings = PanelSettings(),
    *,
    audit: Place | None = None,
    coverage: Place | None = None,
    totals: Place | None = None,
) -> Tally:
    """Write counts by place, period and label. With an `audit`, also corrected estimates.

    `coverage` is a crawl's coverage.csv. `totals` is a table for the sums over places and over
    periods, whose intervals are not the sums of the cells' intervals.
    """
    check_output(out, totals)
    path = one_table(coded)
    for output in (out, totals):
        check_apart(output, path, audit, coverage)
    names = list(dict.fromkeys(settings.count))
    optional = [*KEYS, "trained_on", *(f"{name}_scores" for name in names)] if audit else []
    optional += ["news_outlet", "outlets"] if coverage else []
    table = read_columns(path, [settings.date, settings.place, *names], optional)
    counted = [read_label_column(table, name, path) for name in names]
    grid, rows, rejected = _lay_out(table, path, counted, settings, coverage)
    checked = read_audit(one_table(audit), table, path) if audit else None
    with table_writer(out) as writer, table_writer(totals) as totals_writer:
        dice = np.random.default_rng(settings.seed)
        for column in counted:
            truth = (
                true_labels(checked, column, len(counted) == 1, settings.truth) if checked else None
            )
            if checked and f"{column.name}_scores" in table.column_names:
                check_random(checked, table[f"{column.name}_scores"])
            _count(grid, rows, column, checked, truth, dice, writer, totals_writer)
    figures = {
        "rows": writer.rows,
        "places": len(grid.places),
        "periods": len(grid.periods),
        "audited": len(checked.rows) if checked else 0,
    }
    return Tally(len(table), len(table) - rejected.total(), rejected, figures)


def _lay_out(
    table: pa.Table,
    path: Path,
    counted: list[LabelColumn],
    settings: PanelSettings,
    coverage: Place | None,
) -> tuple[Grid, _Rows, Counter[str]]:
    calendar = Calendar(settings.period)
    days, day_of = read_dates(table[settings.date], path, settings.date_order)
    period = np.array([calendar.number(day) for day in days], int)[day_of]
    since, until = str(settings.since or ""), str(settings.until or "9999")
    is_inside = [since[: len(d or "")] <= (d or "") <= until for d in days]
    place = read_label_column(table, settings.place, path, flags=False)
    at = place.matrix(place.labels)
    faults = {
        "not coded": ~np.any([column.is_coded for column in counted], axis=0),
        f"no date that gives a {settings.period}": period == NO_PERIOD,
        "outside the dates asked for": ~np.array(is_inside, bool)[day_of],
        "no place": np.diff(at.indptr) == 0,
    }
    usable, rejected = np.ones(len(table), bool), Counter[str]()
    for reason, is_faulty in faults.items():
        rejected[reason] = int((usable & is_faulty).sum())
        usable &= ~is_faulty
    if len(table) and not usable.any():
        reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in (+rejected).items())
        raise ConfliflowError(f"{path}: no row can be counted: {reasons}.")
    first, last = (period[usable].min(), period[usable].max()) if len(table) else (0, -1)
    first = calendar.number(since) if settings.since else first
    periods = range(first, (calendar.number(until) if settings.until else last) + 1)
    present = np.unique(at[usable].indices)
    at = sparse.csr_array(at[:, present] * usable[:, None])
    at.eliminate_zeros()
    labels = max(len(column.labels) for column in counted)
    if labels > MAX_LABELS or len(present) * len(periods) * labels > MAX_ROWS:
        raise ConfliflowError(
            f"{path}: {len(present):,} places, {len(periods):,} {settings.period}s and {labels:,} "
            "labels are too many. Check --place and --count, or set --since and --until."
        )
    watched = None
    if coverage:
        watched = watched_share(one_table(coverage), table, path, at, calendar, periods)
    grid = Grid([place.labels[n] for n in present], periods, calendar, watched)
    return grid, _Rows(at, period - periods.start, is_true(table, "trained_on")), rejected


def _count(
    grid: Grid,
    rows: _Rows,
    column: LabelColumn,
    audit: Audit | None,
    truth: LabelColumn | None,
    dice: np.random.Generator,
    writer: Spool,
    totals_writer: Spool,
) -> None:
    labels = sorted({*column.labels, *(truth.labels if truth else ())})
    row, place = rows.at.nonzero()
    is_coded = column.is_coded[row]
    row, place = row[is_coded], place[is_coded]
    keys, cell = np.unique(
        place * np.int64(len(grid.periods)) + rows.period[row], return_inverse=True
    )
    articles = np.bincount(cell, minlength=len(keys))
    given = column.matrix(labels)[row].tocsc()
    # The audit was not drawn from the training rows, so they are counted as they were coded.
    known = rows.trained[row]
    weight = np.zeros(len(row))
    audit_row = np.full(len(rows.period), -1)
    if audit and truth:
        audit_row[audit.rows[truth.is_coded]] = np.flatnonzero(truth.is_coded)
        _check_size(audit, column.is_coded & ~rows.trained)
    audit_row = audit_row[row]
    audited = audit_row >= 0
    if audit and truth:
        if not audited.any():
            raise ConfliflowError(f"{audit.path}: none of its rows has a date and a place.")
        weight[audited] = audit.weights[audit_row[audited]]
        found = truth.matrix(labels)[audit_row[audited]].toarray()
    known |= audited
    draws = int(np.clip(ALL_DRAWS / max(len(keys) * len(labels), 1), MIN_DRAWS, MAX_DRAWS))
    unchecked = []
    writer.add(grid.empty())
    totals_writer.add(grid.empty())
    for number, label in track(enumerate(labels), "counting", "labels", len(labels)):
        flagged = given[:, [number]].toarray().ravel()
        count = np.bincount(cell[flagged], minlength=len(keys))
        corrected: Corrected | None = None
        if truth:
            true = flagged.copy()
            true[audited] = found[:, number]
            place_of, period_of = np.divmod(keys, len(grid.periods))
            cells = Cells(np.unique(place_of, return_inverse=True)[1], period_of, articles, count)
            sample = Audited(cell[known], flagged[known], true[known], weight[known])
            corrected = correct(
                cells, sample, (cells.place[-1] + 1, len(grid.periods)), draws, dice
            )
            if set(np.unique(flagged)) - set(np.unique(flagged[audited])):
                unchecked.append(label)
        sums = (articles, count, np.bincount(cell[audited], minlength=len(keys)))
        cells_table, totals_table = grid.tables(column.name, label, keys, sums, corrected)
        writer.add(cells_table)
        totals_writer.add(totals_table)
    if unchecked:
        log.warning(
            "The audit needs rows with and without each label, and lacks them for %s. "
            "Their intervals are very wide.",
            ", ".join(unchecked[:10]),
        )


def _check_size(audit: Audit, frame: np.ndarray) -> None:
    if audit.chances is not None:
        size, error = (1 / audit.chances).sum(), np.sqrt((audit.chances**-2).sum())
        if abs(size - frame.sum()) > max(3 * error, 0.05 * size):
            log.warning(
                "%s stands for about %s rows, and the table has %s. The model is taken to err "
                "alike in the rest; a new audit would check that.",
                audit.path,
                f"{size:,.0f}",
                f"{frame.sum():,}",
            )
