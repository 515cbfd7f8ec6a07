"""How often the gate promotes, on simulated coders: python benchmarks/gate.py [YEARS]

The gate split stays the same all year, and so does the champion's luck on it. Some stories are hard
for every coder, and the mistakes of two coders are otherwise independent.
"""

import sys

import numpy as np

from confliflow.evaluation.gate import MIN_SUPPORT, WEEKS, Marks, judge, p_value
from confliflow.evaluation.metrics import measure, row_scores

PREVALENCE = np.array([0.5, 0.4, 0.35, 0.3, 0.25, 0.2, 0.2, 0.15, 0.1, 0.05])
NAMES = tuple("abcdefghij")
CHAMPION_ERROR = 0.35  # an F1 of about 0.67


class Split:
    def __init__(self, stories, random):
        self.random = random
        self.gold = (random.random((stories, len(NAMES))) < PREVALENCE).astype(float)
        self.hardness = random.uniform(0, 2, (stories, 1))

    def marks(self, error):
        """A coder that misses about `error` of the labels, and adds about as many."""
        chance = error * self.hardness * np.where(self.gold, 1, PREVALENCE / (1 - PREVALENCE))
        given = np.abs(self.gold - (self.random.random(chance.shape) < chance))
        labels = measure(self.gold, given, NAMES)["labels"]
        return Marks(
            np.nan_to_num(row_scores(self.gold, given)["f1"], nan=1.0),
            {name: of["f1"] for name, of in labels.items() if of["support"] >= MIN_SUPPORT},
        )


def equal_years(stories, years):
    """The shares of years with a promotion of an equal: by the gate, and by a plain 5% test."""
    random, gate, plain = np.random.default_rng(0), 0, 0
    for _ in range(years):
        split, settled = Split(stories, random), np.ones(stories, bool)
        champion, *weekly = (split.marks(CHAMPION_ERROR) for _ in range(WEEKS + 1))
        gate += any(judge(champion, c, settled, week).promote for week, c in enumerate(weekly))
        plain += any(p_value(c.stories - champion.stories) < 0.05 for c in weekly)
    return gate / years, plain / years


def better_tries(stories, error, tries):
    """A better challenger's mean gain in F1, and the share of single tries that promote it."""
    random, results = np.random.default_rng(0), []
    for _ in range(tries):
        split = Split(stories, random)
        old, new = split.marks(CHAMPION_ERROR), split.marks(error)
        verdict = judge(old, new, np.ones(stories, bool), WEEKS - 1)
        results.append(((new.stories - old.stories).mean(), verdict.promote))
    return np.mean(results, axis=0)


if __name__ == "__main__":
    years = int(sys.argv[1]) if sys.argv[1:] else 300
    for stories in (30, 100, 300):
        gate, plain = equal_years(stories, years)
        print(f"{stories} stories: an equal is promoted in {gate:.1%} of years ({plain:.0%} at 5%)")
        for error in (0.3, 0.25, 0.15):
            gain, share = better_tries(stories, error, years)
            print(f"  one better by {gain:.2f} in {share:.0%} of tries")
