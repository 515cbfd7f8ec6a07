"""Sharing a rate among groups that each hold few audited rows: places, or a place's periods.

A group's rate is Beta-distributed around what its share of flagged rows leads one to expect. How
closely, and how far that share matters, is learnt from the audit of all groups (hierarchical
Bayes on a grid). The groups' rates are then made to add up to their parent's, as small-area
estimates are benchmarked to a design-based total.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaln, expit, logit, logsumexp, softmax

TINY = 1e-7
# Readings of a group's share of flags. The slope is 1 if the classifier errs alike everywhere, and
# 0 if the share says nothing. The false alarms are those of the audit, give or take some errors.
SLOPES = np.array([0, 0.5, 1, 1, 1, 1.4])
ALARM_ERRORS = np.array([0, 0, -1.3, 0, 1.3, 0])
READING_PRIOR = np.array([0.15, 0.25, 0.15, 0.2, 0.15, 0.1])
# The standard deviation of the groups' log odds.
SPREADS = np.array([0.15, 0.3, 0.5, 0.8, 1.2, 1.8])


@dataclass(frozen=True)
class Prior:
    """However alike the others prove, any group may be odd, as a place with its own jargon is."""

    spreads: np.ndarray  # the chance of each of SPREADS
    odd_share: float
    odd_spreads: np.ndarray


PLACE_PRIOR = Prior(np.array([0.1, 0.15, 0.25, 0.25, 0.15, 0.1]), 0.5, (3 * SPREADS).clip(4))
PERIOD_PRIOR = Prior(np.array([0.3, 0.3, 0.2, 0.12, 0.06, 0.02]), 0.1, 3 * SPREADS)


@dataclass(frozen=True)
class Groups:
    """Groups in the order of their parents, each with at least one row."""

    parent: np.ndarray  # 0, 0, 1, 2, 2, ...
    rows: np.ndarray
    trials: np.ndarray  # audited rows, weighted
    hits: np.ndarray  # of those, the ones that truly have the label
    signal: np.ndarray  # for each reading, the log odds of the prevalence that the flags imply


def rescale(rates: np.ndarray, groups: Groups, target: np.ndarray, steps: int = 3) -> np.ndarray:
    """Move the odds of each parent's groups alike, until their mean is the parent's `target`."""
    starts = np.flatnonzero(np.diff(groups.parent, prepend=-1))
    shares = (groups.rows / np.add.reduceat(groups.rows, starts)[groups.parent])[:, None]
    rates, target = rates.clip(TINY, 1 - TINY), target.clip(TINY, 1 - TINY)
    for _ in range(steps):
        mean = np.add.reduceat(rates * shares, starts).clip(TINY, 1 - TINY)
        raised = rates * (target * (1 - mean) / (mean * (1 - target)))[groups.parent]
        rates = raised / (1 - rates + raised)
    return rates


class Spreading:
    def __init__(self, groups: Groups, parent_rates: np.ndarray, prior: Prior) -> None:
        self._groups, self._prior = groups, prior
        self._parent_odds = logit(parent_rates.clip(TINY, 1 - TINY))
        expected = expit(groups.signal * SLOPES)
        self._expected = rescale(expected, groups, parent_rates[:, None], 8).clip(TINY, 1 - TINY)
        seen = groups.trials > 0
        hits, misses = (n[seen, None, None] for n in (groups.hits, groups.trials - groups.hits))
        fits, odd = [], prior.odd_share
        for share, spreads in ((1 - odd, SPREADS), (odd, prior.odd_spreads)):
            a, b = _beta(self._expected[seen, :, None], spreads)
            fits.append(np.log(share) + betaln(a + hits, b + misses) - betaln(a, b))
        self._odd = np.full((len(seen), len(SLOPES), len(SPREADS)), odd, np.float32)
        self._odd[seen] = softmax(fits, axis=0)[1] if seen.any() else 0
        fit = logsumexp(fits, axis=0).sum(axis=0) if seen.any() else 0
        self._posterior = softmax(fit + np.log(np.outer(READING_PRIOR, prior.spreads)))

    def pick(self, dice: np.random.Generator, draws: int) -> tuple[np.ndarray, ...]:
        """A reading and a spread for each draw, to be shared by all groups."""
        picks = dice.choice(self._posterior.size, draws, p=self._posterior.ravel())
        return np.unravel_index(picks, self._posterior.shape)

    def draw(
        self,
        dice: np.random.Generator,
        picks: tuple[np.ndarray, ...],
        parent_draws: np.ndarray,
        part: slice = slice(None),
    ) -> tuple[Groups, np.ndarray]:
        """The groups in `part`, which holds whole parents, and draws of their rates."""
        groups = Groups(*(values[part] for values in vars(self._groups).values()))
        reading, spread = picks
        shift = logit(parent_draws.clip(TINY, 1 - TINY)) - self._parent_odds[:, None]
        mean = expit(logit(self._expected[part])[:, reading] + shift[groups.parent])
        is_odd = dice.random(mean.shape, np.float32) < self._odd[part][:, reading, spread]
        spreads = np.where(is_odd, self._prior.odd_spreads[spread], SPREADS[spread])
        a, b = _beta(mean.clip(TINY, 1 - TINY), spreads)
        misses = (groups.trials - groups.hits).clip(0)
        rates = dice.beta(a + groups.hits[:, None], b + misses[:, None])
        return groups, rates


def _beta(mean: np.ndarray, spread: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Beta distribution with this mean, and about this standard deviation of log odds."""
    # In the Beta's own terms the variance of log odds is near 1/a + 1/b + 1/2a^2 + 1/2b^2.
    size = (1 + np.sqrt(1 + 2 * spread**2)) / (2 * spread**2)
    return size / (1 - mean), size / mean
