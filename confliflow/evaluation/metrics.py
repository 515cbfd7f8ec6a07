"""Scores of predicted label sets against gold ones. Matrices are rows by labels."""

from typing import Any

import numpy as np

from confliflow.components import Component, Thresholds

PAPER_METRICS = ("accuracy", "precision", "recall", "f1", "match_ratio")
STEPS = [step / 20 for step in range(1, 20)]


def row_scores(gold: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """The example-based measures of Parolin et al. 2021, section VI-B, for each row.

    NaN in `gold` is a cell that was not coded. A row that is empty on both sides is 0/0 in all
    but the match ratio: it scores NaN, and is left out of the mean.
    """
    wanted, given = gold == 1, (predicted == 1) & ~np.isnan(gold)
    both, either = (wanted & given).sum(1), (wanted | given).sum(1)

    def share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
        return np.where(either > 0, part / np.maximum(whole, 1), np.nan)

    return {
        "accuracy": share(both, either),
        "precision": share(both, given.sum(1)),
        "recall": share(both, wanted.sum(1)),
        "f1": share(2 * both, wanted.sum(1) + given.sum(1)),
        "match_ratio": np.where(np.isnan(gold).all(1), np.nan, both == either),
    }


def mean(scores: np.ndarray) -> float | None:
    defined = scores[~np.isnan(scores)]
    return float(defined.mean()) if len(defined) else None


def label_scores(hits: int, support: int, claims: int) -> dict[str, Any]:
    return {
        "precision": hits / max(claims, 1),
        "recall": hits / max(support, 1),
        "f1": 2 * hits / max(support + claims, 1),
        "support": support,
    }


def measure(gold: np.ndarray, predicted: np.ndarray, labels: tuple[str, ...]) -> dict[str, Any]:
    rows = row_scores(gold, predicted)
    wanted, given = gold == 1, (predicted == 1) & ~np.isnan(gold)
    hits, support, claimed = (wanted & given).sum(0), wanted.sum(0), given.sum(0)
    by_label = {
        label: label_scores(int(hit), int(count), int(claims))
        for label, hit, count, claims in zip(labels, hits, support, claimed, strict=True)
        if count + claims
    }
    coded = int((~np.isnan(rows["match_ratio"])).sum())
    return {
        **{name: mean(scores) for name, scores in rows.items()},
        "micro_f1": float(2 * hits.sum() / (support + claimed).sum()) if by_label else None,
        "macro_f1": mean(np.array([label["f1"] for label in by_label.values()])),
        "rows": coded,
        "rows_skipped": coded - int((~np.isnan(rows["f1"])).sum()),
        "rows_not_coded": len(gold) - coded,
        "labels": by_label,
    }


def best_thresholds(
    component: Component, gold: np.ndarray, scores: np.ndarray
) -> tuple[Thresholds, float]:
    """The thresholds with the best example-based F1, and that F1. Ties go to the nearest to 0.5."""

    def f1(thresholds: Thresholds) -> float:
        found = mean(row_scores(gold, component.decide(scores, thresholds))["f1"]) or 0.0
        # For a lone 0/1 column that is the Jaccard index, and the F1 of its class 1 follows.
        return 2 * found / (1 + found) if component.labels == (component.name,) else found

    def best(choices: list[Thresholds]) -> Thresholds:
        # A lone peak is luck, so each choice is judged together with its neighbours.
        own = np.array([f1(choice) for choice in choices])
        smooth = np.convolve(np.pad(own, 1, "edge"), [0.25, 0.5, 0.25], "valid").round(9)
        return choices[max(range(len(choices)), key=lambda n: (smooth[n], -abs(STEPS[n] - 0.5)))]

    first = best([Thresholds(step, max(step, 0.5)) for step in STEPS]).first
    chosen = best([Thresholds(first, max(step, first)) for step in STEPS])
    return chosen, f1(chosen)
