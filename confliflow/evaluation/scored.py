"""One system's predictions beside the gold, in a form that can be sliced and resampled."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from confliflow.evaluation.metrics import measure, row_scores
from confliflow.evaluation.score import align, measure_flag
from confliflow.evaluation.spans import Pair, align_spans, measure_spans
from confliflow.settings import LabelSettings, Metric
from confliflow.stories.overlap import overlap_groups
from confliflow.tables import read_table, texts_of
from confliflow.tagged.read import has_token_labels

OVERALL = "all components"
SPANS = "spans"
GROUPINGS = {"language": "language", "outlet": "news_outlet", "year": "date"}


@dataclass(frozen=True)
class Part:
    """A component, all of them pooled, or a tagger's spans."""

    # For each row: F1's numerator and denominator, and then those of each label's F1.
    counts: np.ndarray
    measure: Callable[[np.ndarray], dict[str, Any]]  # of the rows with these numbers


@dataclass(frozen=True)
class Scored:
    rows: pa.Table
    parts: dict[str, Part]  # the headline comes last

    @cached_property
    def stories(self) -> np.ndarray:
        return overlap_groups(texts_of(self.rows))

    def scores(self, part: str) -> dict[str, Any]:
        return self.parts[part].measure(np.arange(len(self.rows)))

    def by_group(self, grouping: str) -> dict[str, dict[str, Any]]:
        """The headline's scores for each language, outlet or year that the rows name."""
        cells = [cell.strip() for cell in texts_of(self.rows, GROUPINGS[grouping])]
        groups = np.array(
            [*map({"year": year_in, "language": str.lower}.get(grouping, str), cells)]
        )
        headline = list(self.parts.values())[-1]
        return {
            group: headline.measure(np.flatnonzero(groups == group))
            for group in sorted(set(groups.tolist()) - {""})
        }


def year_in(date: str) -> str:
    return match[0] if (match := re.search(r"(19|20)\d\d", date)) else ""


def value_of(sums: np.ndarray, metric: Metric) -> np.ndarray:
    """The metric, from `counts` that were summed over rows. It may have leading dimensions."""
    hits, totals = np.split(sums[..., 2:], 2, axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        if metric == "macro_f1":
            return np.nansum(hits / totals, -1) / (totals > 0).sum(-1)
        return sums[..., 0] / sums[..., 1] if metric == "f1" else hits.sum(-1) / totals.sum(-1)


def read_scored(gold: Path, predicted: Path, columns: Sequence[str]) -> Scored:
    """`gold` is one side of a split, so all of its rows are coded."""
    rows, settings = read_table(gold, ()), LabelSettings(tuple(columns))
    if has_token_labels(gold, settings):
        return Scored(rows, {SPANS: _span_part(align_spans(gold, predicted, settings, False))})
    sides = {c.name: (*pair, c.labels) for c, pair in align(gold, predicted, columns).items()}
    if len(sides) > 1:
        wanted, given, _ = zip(*sides.values(), strict=True)
        labels = tuple(f"{name}: {label}" for name, side in sides.items() for label in side[2])
        sides[OVERALL] = (np.hstack(wanted), np.hstack(given), labels)
    return Scored(
        rows, {name: label_part(*side, side[2] == (name,)) for name, side in sides.items()}
    )


def label_part(gold: np.ndarray, given: np.ndarray, labels: tuple[str, ...], is_flag: bool) -> Part:
    """One 0/1 column is scored by the F1 of its class 1, and all else by example."""
    wanted, claimed = gold == 1, (given == 1) & ~np.isnan(gold)
    by_label = np.hstack([2.0 * (wanted & claimed), 1.0 * wanted + claimed])
    f1 = row_scores(gold, given)["f1"]
    if is_flag:
        return Part(np.tile(by_label, 2), lambda rows: measure_flag(gold[rows, 0], given[rows, 0]))
    counts = np.c_[np.nan_to_num(f1), ~np.isnan(f1), by_label]
    return Part(counts, lambda rows: measure(gold[rows], given[rows], labels))


def _span_part(pairs: Sequence[Pair]) -> Part:
    labels = sorted({span.label for pair in pairs for span in pair.gold | pair.predicted})
    counts = np.zeros((len(pairs), 2, len(labels)))
    for own, pair in zip(counts, pairs, strict=True):
        for span in (*pair.gold, *pair.predicted):
            own[:, labels.index(span.label)] += (span in pair.gold & pair.predicted, 1)
    joined = np.hstack([counts.sum(2), counts[:, 0], counts[:, 1]])
    return Part(joined, lambda rows: measure_spans([pairs[row] for row in rows]))
