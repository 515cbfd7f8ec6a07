"""The rows of the panel: every place in every period, whether or not it was seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from confliflow.coding.panel.correction import Corrected
from confliflow.coding.panel.periods import Calendar
from confliflow.coding.schemas import PANEL, schema_of
from confliflow.event_settings import ALL

# A period counts as covered if its place's outlets were read on this share of the days.
COVERED = 0.9


@dataclass(frozen=True)
class Grid:
    places: list[str]
    periods: range
    calendar: Calendar
    watched: np.ndarray | None  # places by periods

    def empty(self) -> pa.Table:
        other = "week" if self.calendar.period == "month" else "month"
        return schema_of(PANEL).empty_table().drop_columns(other)

    def tables(
        self,
        component: str,
        label: str,
        keys: np.ndarray,
        sums: Sequence[np.ndarray],
        corrected: Corrected | None,
    ) -> tuple[pa.Table, pa.Table]:
        """One label's cells and its totals. `sums` are articles, count and audited, by `keys`."""
        places, periods = len(self.places), len(self.periods)
        values = np.zeros((places * periods, 6))
        values[keys, :3] = np.column_stack(sums)
        cube = values.reshape(places, periods, 6)
        by_place, by_period, total = cube.sum(axis=1), cube.sum(axis=0), values.sum(axis=0)[None]
        if corrected:
            values[keys, 3:] = corrected.cells
            by_place[by_place[:, 0] > 0, 3:] = corrected.places
            by_period[:, 3:], total[:, 3:] = corrected.periods, corrected.total
        names = [self.calendar.name(number) for number in self.periods]
        watched = of_totals = None
        if self.watched is not None and len(values):
            watched = self.watched.ravel()
            of_periods = np.average(self.watched, axis=0, weights=by_place[:, 0] + 1e-9)
            of_totals = np.hstack([self.watched.mean(axis=1), of_periods, of_periods.mean()])
        about = (component, label, corrected is not None)
        place_of, period_of = np.divmod(np.arange(len(values)), periods or 1)
        cells = self._table(
            pa.array(self.places, pa.string()).take(place_of),
            pa.array(names, pa.string()).take(period_of),
            values,
            watched,
            *about,
        )
        totals = self._table(
            pa.array(self.places + [ALL] * (periods + 1)),
            pa.array([ALL] * places + names + [ALL]),
            np.vstack([by_place, by_period, total]),
            of_totals,
            *about,
        )
        return cells, totals

    def _table(
        self,
        places: pa.Array,
        periods: pa.Array,
        values: np.ndarray,
        watched: np.ndarray | None,
        component: str,
        label: str,
        is_corrected: bool,
    ) -> pa.Table:
        articles, count, audited, estimate, low, high = values.T
        is_covered = articles > 0 if watched is None else watched.round(3) >= COVERED
        is_missing = (articles == 0) & ~is_covered
        status = np.where(is_missing, 2, np.where(is_covered, 0, 1))
        unknown = is_missing | (not is_corrected)
        columns = {
            "place": places,
            self.calendar.period: periods,
            "label": pa.repeat(label, len(values)),
            "articles": articles.astype(int),
            "count": pa.array(count.astype(int), mask=is_missing),
            "estimate": pa.array(estimate, mask=unknown),
            "low": pa.array(low, mask=unknown),
            "high": pa.array(high, mask=unknown),
            "audited": audited.astype(int),
            "status": pa.array(["covered", "partial", "missing"]).take(status),
            "coverage": pa.nulls(len(values)) if watched is None else watched.round(3),
            "component": pa.repeat(component, len(values)),
        }
        return pa.table(columns).cast(self.empty().schema)
