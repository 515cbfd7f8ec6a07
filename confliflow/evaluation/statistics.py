"""Intervals and tests for scores, and for paired differences between them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats

RESAMPLES, AT_ONCE = 2000, 100


@dataclass(frozen=True)
class Estimate:
    mean: float
    error: float  # NaN if it cannot be told
    freedom: float

    @property
    def interval(self) -> list[float] | None:
        """95%."""
        half = self.error * stats.t.ppf(0.975, self.freedom)
        return None if math.isnan(half) else [self.mean - half, self.mean + half]

    @property
    def p_value(self) -> float | None:
        """Two-sided, against a true value of 0."""
        if math.isnan(self.error + self.mean):
            return None
        if self.error < 1e-12:
            return float(abs(self.mean) < 1e-12)
        return float(2 * stats.t.sf(abs(self.mean) / self.error, self.freedom))


def resampled(
    counts: np.ndarray, stories: np.ndarray, value: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """A score on the rows as they are, and then on each bootstrap sample of their stories.

    The seed is fixed, so that systems which are scored on the same rows get the same samples.
    """
    members = sparse.csr_array((np.ones(len(stories)), (stories, np.arange(len(stories)))))
    sums, random = members @ counts, np.random.default_rng(0)
    size, totals = len(sums), [sums.sum(0, keepdims=True)]
    for _ in range(RESAMPLES // AT_ONCE):
        draws = random.integers(size, size=(AT_ONCE, size)) + size * np.arange(AT_ONCE)[:, None]
        totals.append(np.bincount(draws.ravel(), minlength=draws.size).reshape(-1, size) @ sums)
    return value(np.concatenate(totals))


def percentile_interval(samples: np.ndarray) -> list[float] | None:
    return None if np.isnan(samples).all() else np.nanpercentile(samples[1:], [2.5, 97.5]).tolist()


def over_seeds(samples: np.ndarray) -> Estimate:
    """The mean of several seeds on one test set. `samples` has a row from `resampled` for each.

    It is unsure for two reasons: other stories could have been drawn, and other seeds. Part of
    the spread between seeds is the luck of the stories, and that part is counted only once.
    """
    seeds, observed, drawn = len(samples), samples[:, 0], samples[:, 1:]
    drawn = drawn[:, ~np.isnan(drawn).any(0)]
    if not drawn.size:
        return Estimate(math.nan, math.nan, math.inf)
    of_stories, of_seeds, freedom = drawn.mean(0).var(), 0.0, math.inf
    if seeds > 1:
        counted = (drawn - drawn.mean(0)).var(1).sum() / (seeds - 1)
        of_seeds = max(observed.var(ddof=1) - counted, 0) / seeds
    if of_seeds:  # Welch and Satterthwaite
        freedom = (seeds - 1) * ((of_stories + of_seeds) * seeds / observed.var(ddof=1)) ** 2
    return Estimate(float(observed.mean()), math.sqrt(of_stories + of_seeds), freedom)


def over_rounds(values: np.ndarray, test_share: float) -> Estimate:
    """The corrected resampled t-test of Nadeau and Bengio 2003.

    `test_share` is test rows over training rows. Rounds share rows, so more of them add less than
    they seem to. With a share of 0, this is the plain t-test, which ignores that.
    """
    rounds = len(values)
    variance = values.var(ddof=1) * (1 / rounds + test_share) if rounds > 1 else math.nan
    return Estimate(float(values.mean()), math.sqrt(variance), max(rounds - 1, 1))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjusted so that the chance of any false finding among them is the level that one has."""
    adjusted: list[float | None] = [None] * len(p_values)
    known = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    highest = 0.0
    for rank, (p, place) in enumerate(known):
        adjusted[place] = highest = min(max(highest, p * (len(known) - rank)), 1.0)
    return adjusted
