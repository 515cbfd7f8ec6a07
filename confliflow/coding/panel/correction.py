"""Correcting the counts of one label with an audit.

Audited rows count as the audit found them. The others are in two strata, flagged by the classifier
or not, and the audit estimates the share of each that truly has the label. So the grand total is
the post-stratified, design-based estimate, with a Jeffreys interval on Kish's effective sample
size. `spreading` shares each stratum's total among places, and then among periods.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from confliflow.coding.panel.spreading import (
    ALARM_ERRORS,
    PERIOD_PRIOR,
    PLACE_PRIOR,
    Groups,
    Spreading,
    rescale,
)

TAIL = 0.025
CELLS_AT_ONCE = 1000
# The implied prevalence is at least this share of what the flags' overall precision gives.
LEAST_PRECISION = 0.02


@dataclass(frozen=True)
class Cells:
    """The places and periods that hold rows, in the order of their places."""

    place: np.ndarray
    period: np.ndarray
    rows: np.ndarray
    flagged: np.ndarray


@dataclass(frozen=True)
class Audited:
    cell: np.ndarray
    flagged: np.ndarray
    true: np.ndarray
    weight: np.ndarray  # how many unaudited rows each stands for, up to a factor


@dataclass(frozen=True)
class Corrected:
    """Each has the columns estimate, low and high."""

    cells: np.ndarray
    places: np.ndarray
    periods: np.ndarray
    total: np.ndarray


class _Stratum:
    """The rows that were flagged, or those that were not."""

    def __init__(self, cells: Cells, audit: Audited, is_flagged: bool) -> None:
        own = audit.flagged == is_flagged
        size = len(cells.rows)
        rows = cells.flagged if is_flagged else cells.rows - cells.flagged
        self.left = rows - np.bincount(audit.cell[own], minlength=size)
        weight = audit.weight[own]
        weight = weight * weight.sum() / (weight @ weight) if weight.any() else weight
        self.trials = np.bincount(audit.cell[own], weight, size)
        self.hits = np.bincount(audit.cell[own], weight * audit.true[own], size)
        trials, hits = self.trials.sum(), self.hits.sum()
        # With none of its rows audited, the classifier's word stands, in a very wide interval.
        self.rate = hits / trials if trials else float(is_flagged)
        self.jeffreys = (hits + 0.5, max(trials - hits, 0) + 0.5)
        self.smooth_rate = (hits + 0.5) / (trials + 1)


def correct(
    cells: Cells, audit: Audited, shape: tuple[int, int], draws: int, dice: np.random.Generator
) -> Corrected:
    """`shape` is the number of places and of periods. Every place holds a cell."""
    strata = [_Stratum(cells, audit, is_flagged) for is_flagged in (False, True)]
    signals = _signals(cells, *strata)
    parts = _parts(cells.place)
    streams = [_counts(cells, stratum, signals, parts, draws, dice) for stratum in strata]
    known = np.bincount(audit.cell, audit.true, len(cells.rows))
    found = []
    # The first column is the estimate, and the others are the draws.
    places, periods = (np.zeros((size, 1 + draws)) for size in shape)
    for part, unflagged, flagged in zip(parts, *streams, strict=True):
        counts = known[part, None] + unflagged + flagged
        found.append(_summary(counts))
        place, period = cells.place[part], cells.period[part]
        for start, stop in zip(*_runs(place), strict=True):
            places[place[start]] = counts[start:stop].sum(axis=0)
            periods[period[start:stop]] += counts[start:stop]
    total = places.sum(axis=0, keepdims=True)
    return Corrected(np.vstack(found), *map(_summary, (places, periods, total)))


def _counts(
    cells: Cells,
    stratum: _Stratum,
    signals: tuple[np.ndarray, np.ndarray],
    parts: list[slice],
    draws: int,
    dice: np.random.Generator,
) -> Iterator[np.ndarray]:
    """For each part of the cells: how many of its unaudited rows truly have the label."""
    # A cell with no such rows left still has a rate, since its audited rows inform the others.
    weights = stratum.left + 1e-9
    sums = (np.bincount(cells.place, each) for each in (weights, stratum.trials, stratum.hits))
    rows, trials, hits = sums
    places = Groups(np.zeros(len(rows), int), rows, trials, hits, signals[0])
    overall = dice.beta(*stratum.jeffreys, (1, draws))
    among_places = Spreading(places, np.array([stratum.smooth_rate]), PLACE_PRIOR)
    _, rates = among_places.draw(dice, among_places.pick(dice, draws), overall)
    rates = rescale(rates, places, overall)
    means = rates.mean(axis=1, keepdims=True)
    estimates = rescale(means, places, np.array([[stratum.rate]]), 20)

    periods = Groups(cells.place, weights, stratum.trials, stratum.hits, signals[1])
    among_periods = Spreading(periods, means[:, 0], PERIOD_PRIOR)
    picks = among_periods.pick(dice, draws)
    for part in parts:
        groups, drawn = among_periods.draw(dice, picks, rates, part)
        own = slice(groups.parent[0], groups.parent[-1] + 1)
        groups = replace(groups, parent=groups.parent - own.start)
        drawn = rescale(drawn, groups, rates[own], 2)
        estimate = rescale(drawn.mean(axis=1, keepdims=True), groups, estimates[own], 20)
        left = stratum.left[part, None]
        yield np.hstack([left * estimate, dice.binomial(left, drawn.clip(0, 1))])


def _signals(cells: Cells, passed: _Stratum, caught: _Stratum) -> tuple[np.ndarray, np.ndarray]:
    """For places and for cells, the prevalence that their flags imply (Rogan and Gladen, 1978)."""
    missed, precision = passed.smooth_rate, caught.smooth_rate
    share = (cells.flagged.sum() + 0.5) / (cells.rows.sum() + 1)
    prevalence = share * precision + (1 - share) * missed
    recall, alarms = share * precision / prevalence, share * (1 - precision) / (1 - prevalence)
    error = share * np.sqrt(precision * (1 - precision) / sum(caught.jeffreys))
    flagged, rows = (np.bincount(cells.place, each) for each in (cells.flagged, cells.rows))
    of_places = _smoothed(flagged, rows, np.full(len(rows), share))
    of_cells = _smoothed(cells.flagged, cells.rows, of_places[cells.place])

    def implied(shares: np.ndarray) -> np.ndarray:
        corrected = (shares - alarms - error * ALARM_ERRORS) / max(recall - alarms, 0.05)
        least = LEAST_PRECISION * shares * prevalence / share
        return logit(np.maximum(corrected, least).clip(1e-6, 0.97))

    return implied(of_places[:, None]), implied(of_cells[:, None])


def _smoothed(flagged: np.ndarray, rows: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Shares of flags, drawn to the usual share as far as chance explains their differences."""
    chance = usual * (1 - usual)
    excess = ((flagged - rows * usual) ** 2 - rows * chance).sum()
    variance = max(excess / max((rows * (rows - 1.0) * chance**2).sum(), 1e-12), 1e-6)
    strength = 1 / (variance * chance)
    return (flagged + strength * usual) / (rows + strength)


def _runs(place: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = np.flatnonzero(np.diff(place, prepend=-1))
    return starts, np.append(starts[1:], len(place))


def _parts(place: np.ndarray) -> list[slice]:
    """Runs of whole places, so that memory does not grow with the number of cells."""
    starts, _ = _runs(place)
    cuts = starts[np.flatnonzero(np.diff(starts // CELLS_AT_ONCE, prepend=-1))]
    return list(map(slice, cuts, [*cuts[1:], len(place)]))


def _summary(counts: np.ndarray) -> np.ndarray:
    estimate, draws = counts[:, 0].round(3), counts[:, 1:]
    rank = max(int(TAIL * (draws.shape[1] + 1)) - 1, 0)
    ordered = np.sort(draws.astype(np.float32), axis=1)
    low, high = ordered[:, rank], ordered[:, -1 - rank]
    return np.column_stack([estimate, np.minimum(low, estimate), np.maximum(high, estimate)])
