"""Whether a challenger may replace the champion. The statistics know nothing of the task."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from confliflow.operations import GateSettings

WEEKS = 52
WEEKLY_SHARE = 0.8  # of the yearly risk; the rest is for tests beyond one a week
STEPS = 100  # scores are compared in hundredths
# A label collapses when it loses over half of an F1 that was worth having.
COLLAPSE = 0.5
MIN_F1 = 0.3
MIN_SUPPORT = 5
HARM_LEVEL = 0.05


@dataclass(frozen=True)
class Marks:
    """How one model did on the gate split."""

    stories: np.ndarray  # a score from 0 to 1 for each story
    labels: Mapping[str, float] = field(default_factory=dict)  # F1 of each with MIN_SUPPORT rows


@dataclass(frozen=True)
class Verdict:
    promote: bool
    reason: str
    figures: dict[str, Any] = field(default_factory=dict)  # none if no test was spent


def p_value(gains: np.ndarray) -> float:
    """The exact chance of so large a total, were each story's gain as likely to be a loss."""
    steps = np.rint(gains * STEPS).astype(int)
    # chances[k] is the chance that the stories which come out as gains add up to k.
    chances = np.zeros(np.abs(steps).sum() + 1)
    chances[0], reach = 1.0, 1
    for size in np.abs(steps[steps != 0]).tolist():
        chances[:reach] /= 2
        chances[size : reach + size] += chances[:reach].copy()
        reach += size
    return float(chances[steps[steps > 0].sum() :].sum())


def level(earlier_tests: int, yearly_risk: float) -> float:
    """The p-value to beat, after so many tests in the past 365 days.

    The levels add up to `yearly_risk` however many tests a year holds. That bound (Bonferroni's)
    needs no independence, and tests on one split have none.
    """
    number = earlier_tests + 1
    if number <= WEEKS:
        return WEEKLY_SHARE * yearly_risk / WEEKS
    return (1 - WEEKLY_SHARE) * yearly_risk * WEEKS / (number * (number - 1))


def judge(
    champion: Marks,
    challenger: Marks,
    settled: np.ndarray,
    earlier_tests: int,
    settings: GateSettings = GateSettings(),
) -> Verdict:
    """`settled` marks the stories that had their present labels when the champion was trained."""
    gains = challenger.stories - champion.stories
    old, new = float(champion.stories.mean()), float(challenger.stories.mean())
    scores = f"{new:.3f} against {old:.3f} on {len(gains)} stories"
    if len(gains) < settings.min_stories:
        return Verdict(False, f"it scores {scores}, and needs {settings.min_stories} for a test")
    p, needed = p_value(gains), level(earlier_tests, settings.yearly_risk)
    figures = {"stories": len(gains), "champion": old, "challenger": new, "p": p, "level": needed}
    for label, before in champion.labels.items():
        after = challenger.labels.get(label, 0.0)
        if before >= MIN_F1 and after < COLLAPSE * before:
            fall = f"{label!r} collapsed from an F1 of {before:.2f} to {after:.2f}"
            return Verdict(False, f"{fall}; overall, {scores}", figures)
    test = f"{scores} (p = {p:.2g}, needs {needed:.2g})"
    if p > needed:
        return Verdict(False, f"it is not shown to be better, at {test}", figures)
    # A batch of wrong labels reaches the gate too, where it rewards the model that learnt it.
    if p_value(-gains[settled]) <= HARM_LEVEL:
        harm = f"it is worse on the {settled.sum()} stories that were labelled earlier"
        return Verdict(False, f"{harm}, so check the new labels; overall, {scores}", figures)
    return Verdict(True, f"it is better, at {test}", figures)
