"""The results of an experiment: each arm's scores, and the paired differences between arms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from confliflow.evaluation.metrics import PAPER_METRICS, mean
from confliflow.evaluation.scored import GROUPINGS, Scored, value_of
from confliflow.evaluation.statistics import Estimate, holm, over_rounds, over_seeds, resampled
from confliflow.experiment import Experiment

FORMAT = 1
METRICS = (*PAPER_METRICS, "micro_f1", "macro_f1")


def compare_arms(
    experiment: Experiment, runs: Mapping[str, Sequence[Scored]], test_share: float
) -> dict[str, Any]:
    """`runs` has each arm's runs in one order. `test_share` is test rows over training rows."""
    first, resplits = next(iter(runs.values()))[0], experiment.protocol.resplits
    value = partial(value_of, metric=experiment.metric)

    def samples(arm: str, part: str) -> np.ndarray:
        counts = [run.parts[part].counts for run in runs[arm]]
        if resplits:
            return np.array([[value(own.sum(0))] for own in counts])
        return np.array([resampled(own, first.stories, value) for own in counts])

    def estimate(values: np.ndarray) -> Estimate:
        return over_rounds(values[:, 0], test_share) if resplits else over_seeds(values)

    drawn = {(arm, part): samples(arm, part) for arm in runs for part in first.parts}
    headline = list(first.parts)[-1]
    arms = {}
    for arm in experiment.arms:
        components = {
            part: _averaged([run.scores(part) for run in runs[arm.name]])
            | {
                "interval": _within(estimate(drawn[arm.name, part]).interval, 0),
                "runs": np.nan_to_num(drawn[arm.name, part][:, 0]).tolist(),
            }
            for part in first.parts
        }
        groups = {
            grouping: _by_key((run.by_group(grouping) for run in runs[arm.name]), experiment.metric)
            for grouping in GROUPINGS
        }
        arms[arm.name] = {"languages": arm.train.languages, "components": components, **groups}

    differences = []
    for reference, arm_name in experiment.compared:
        gains = drawn[arm_name, headline] - drawn[reference, headline]
        found = estimate(gains)
        differences.append(
            {
                "arm": arm_name,
                "against": reference,
                "difference": mean(gains[:, 0]),
                "interval": _within(found.interval, -1),
                "p": found.p_value,
                "p_uncorrected_t_test": over_rounds(gains[:, 0], 0).p_value,
            }
        )
    for difference, p in zip(differences, holm([d["p"] for d in differences]), strict=True):  # type: ignore[misc]
        difference["p_holm"] = p
    return {
        "format": FORMAT,
        "title": experiment.title,
        "metric": experiment.metric,
        "protocol": experiment.protocol.kind,
        "runs": experiment.protocol.count,
        "test": "corrected resampled t-test" if resplits else "bootstrap over stories",
        "arms": arms,
        "differences": differences,
    }


def _averaged(runs: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    scores: dict[str, Any] = {name: _mean(run[name] for run in runs) for name in METRICS}
    if "identification" in runs[0]:
        scores["identification_f1"] = _mean(run["identification"]["f1"] for run in runs)
    return scores | {"labels": _by_key((run["labels"] for run in runs), "f1")}


def _by_key(runs: Iterable[Mapping[str, Any]], metric: str) -> dict[str, float | None]:
    """The mean for each label or group, over the runs that had it."""
    values = defaultdict(list)
    for run in runs:
        for key, scores in run.items():
            values[key].append(scores[metric])
    return {key: _mean(values[key]) for key in sorted(values)}


def _mean(values: Iterable[float | None]) -> float | None:
    return mean(np.array(list(values), float))


def _within(interval: list[float] | None, lowest: float) -> list[float] | None:
    return interval and np.clip(interval, lowest, 1).tolist()
