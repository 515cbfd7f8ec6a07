"""Months and weeks, and how much of each was being watched."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from confliflow.coding.columns import read_columns, read_dates, read_label_column
from confliflow.errors import ConfliflowError
from confliflow.event_settings import Period
from confliflow.tables import texts_of

NO_PERIOD = -1
STATUSES = ("covered", "missing")


@dataclass(frozen=True)
class Calendar:
    """Numbers periods so that those that follow each other differ by one."""

    period: Period

    def number(self, day: str | None) -> int:
        if day and self.period == "month":
            return int(day[:4]) * 12 + int(day[5:7]) - 1
        if day and len(day) == 10:
            return (date.fromisoformat(day).toordinal() - 1) // 7
        return NO_PERIOD

    def first_day(self, number: int) -> date:
        if self.period == "month":
            return date(number // 12, number % 12 + 1, 1)
        return date.fromordinal(number * 7 + 1)

    def name(self, number: int) -> str:
        return self.first_day(number).strftime("%Y-%m" if self.period == "month" else "%G-W%V")

    def days(self, number: int) -> int:
        return (self.first_day(number + 1) - self.first_day(number)).days


def watched_share(
    path: Path,
    coded: pa.Table,
    coded_path: Path,
    at: sparse.csr_array,
    calendar: Calendar,
    periods: range,
) -> np.ndarray:
    """Places by periods: the share of days on which a place's outlets were being read.

    `at` is rows by places. An outlet weighs as much as it has written about the place.
    """
    table = read_columns(path, ["news_outlet", "date", "status"])
    statuses = [status.strip().lower() for status in texts_of(table, "status")]
    for row, status in enumerate(statuses, 1):
        if status not in STATUSES:
            raise ConfliflowError(
                f"{path}, row {row}: status is {status!r}, not covered or missing."
            )
    days, day_of = read_dates(table["date"], path, None)
    outlets = [name.strip().casefold() for name in texts_of(table, "news_outlet")]
    number = {name: place for place, name in enumerate(dict.fromkeys(outlets))}
    watched = np.zeros((len(number), len(periods)))
    marked = zip(outlets, day_of.tolist(), statuses, strict=True)
    for outlet, day in {(o, days[d]) for o, d, status in marked if status == "covered"}:
        if (period := calendar.number(day)) in periods:
            watched[number[outlet], period - periods.start] += 1 / calendar.days(period)

    weights = np.zeros((at.shape[1], len(number)))
    for name in {"news_outlet", "outlets"} & set(coded.column_names):
        written = read_label_column(coded, name, coded_path, flags=False)
        shares = (at.T.astype(int) @ written.matrix(written.labels).astype(int)).toarray()
        for place, outlet in enumerate(written.labels):
            if outlet.casefold() in number:
                weights[:, number[outlet.casefold()]] += shares[:, place]
    weights[~weights.any(axis=1)] = 1  # whose articles they were is not known
    return (weights @ watched / weights.sum(axis=1, keepdims=True).clip(1)).clip(0, 1)
