"""The model beside the baseline on the sealed test rows, with intervals."""

from pathlib import Path
from typing import Any

import numpy as np

from confliflow.evaluation.metrics import measure, row_scores
from confliflow.evaluation.score import align
from confliflow.files import write_json
from confliflow.stories.overlap import overlap_groups
from confliflow.tables import read_table, texts_of
from confliflow.tally import Tally

FORMAT = 1
RESAMPLES = 2000
OVERALL = "all components"


def evaluate(test: Path, model: Path, baseline: Path, columns: tuple[str, ...], out: Path) -> Tally:
    """Score two files of predictions, by component and over all components pooled."""
    stories = overlap_groups(texts_of(read_table(test)))
    scores: dict[str, dict[str, Any]] = {}
    f1: dict[str, list[np.ndarray]] = {}
    for system, predicted in {"model": model, "baseline": baseline}.items():
        parts = {c.name: (*pair, c.labels) for c, pair in align(test, predicted, columns).items()}
        if len(parts) > 1:
            golds, givens, _ = zip(*parts.values(), strict=True)
            labels = tuple(f"{name}: {label}" for name, part in parts.items() for label in part[2])
            parts[OVERALL] = (np.hstack(golds), np.hstack(givens), labels)
        for name, (gold, given, labels) in parts.items():
            scores.setdefault(name, {})[system] = measure(gold, given, labels)
            f1.setdefault(name, []).append(row_scores(gold, given)["f1"])
    for name, rows in f1.items():
        ours, theirs = (_resampled_means(system, stories) for system in rows)
        scores[name]["model"]["f1_interval"] = _interval(ours)
        scores[name]["baseline"]["f1_interval"] = _interval(theirs)
        scores[name]["difference_interval"] = _interval(ours - theirs)
    write_json(out, {"format": FORMAT, "stories": int(stories.max()) + 1, "components": scores})
    overall = list(scores.values())[-1]
    figures = {f"{system}_f1": overall[system]["f1"] for system in ("model", "baseline")}
    return Tally(len(stories), len(stories), figures=figures)


def _resampled_means(scores: np.ndarray, stories: np.ndarray) -> np.ndarray:
    """A bootstrap over stories. The seed is fixed, so two systems get the same draws."""
    sums = np.bincount(stories, np.nan_to_num(scores))
    counts = np.bincount(stories, ~np.isnan(scores))
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(RESAMPLES))
    with np.errstate(invalid="ignore"):
        return np.array([sums[draw].sum() / counts[draw].sum() for draw in draws])


def _interval(means: np.ndarray) -> list[float] | None:
    return None if np.isnan(means).all() else np.nanpercentile(means, [2.5, 97.5]).tolist()
