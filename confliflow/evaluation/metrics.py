"""Scores of predicted label sets against gold ones. Matrices are rows by labels."""

from typing import Any

import numpy as np

from confliflow.labels import Component

PAPER_METRICS = ("accuracy", "precision", "recall", "f1", "match_ratio")
THRESHOLDS = np.arange(0.05, 0.951, 0.05).round(2)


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


def measure(gold: np.ndarray, predicted: np.ndarray, labels: tuple[str, ...]) -> dict[str, Any]:
    rows = row_scores(gold, predicted)
    wanted, given = gold == 1, (predicted == 1) & ~np.isnan(gold)
    hits, support, claimed = (wanted & given).sum(0), wanted.sum(0), given.sum(0)
    by_label = {
        label: {
            "precision": float(hit / max(claims, 1)),
            "recall": float(hit / max(count, 1)),
            "f1": float(2 * hit / (count + claims)),
            "support": int(count),
        }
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


def best_threshold(
    component: Component, gold: np.ndarray, scores: np.ndarray
) -> tuple[float, float]:
    """The threshold with the best example-based F1, and that F1. Ties go to the one nearest 0.5."""
    f1 = {
        float(threshold): mean(row_scores(gold, component.decide(scores, threshold))["f1"]) or 0.0
        for threshold in sorted(THRESHOLDS, key=lambda threshold: abs(threshold - 0.5))
    }
    return max(f1.items(), key=lambda item: item[1])
