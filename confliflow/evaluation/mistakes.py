"""A model's mistakes on held-out rows: what it confuses, how sure it was, and the rows to read."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from confliflow.components import Component
from confliflow.evaluation.score import align
from confliflow.evaluation.scored import SPANS
from confliflow.evaluation.spans import align_spans
from confliflow.settings import LabelSettings
from confliflow.tables import column, read_table, texts_of
from confliflow.tagged.read import has_token_labels
from confliflow.tagged.sentence import to_characters

NONE = "(none)"
MAX_ROWS = 300  # of each side
MAX_CONFUSIONS = 12
CHARACTERS_SHOWN, LEAD = 1200, 200
BINS = 10

Mark = tuple[int, int, str, str]  # start, end, kind and label
Piece = tuple[str, list[str], list[tuple[str, str]]]


def review(sides: Mapping[str, tuple[Path, Path]], columns: Sequence[str]) -> dict[str, Any]:
    """`sides` has the gold and the predictions of `test` and of `dev`. The figures are test's."""
    is_tagged = has_token_labels(sides["test"][0], LabelSettings(tuple(columns)))
    found = {
        side: list(_of_spans(*files) if is_tagged else _of_labels(*files, columns))
        for side, files in sides.items()
    }
    confused = Counter(
        (each["component"], missed, wrong)
        for each in found["test"]
        for missed, wrong in each["confusions"]
    )
    shown = [
        found[side][row] | {"side": side}
        for side in sides
        for row in sorted(np.random.default_rng(0).permutation(len(found[side]))[:MAX_ROWS])
    ]
    return {
        "mistakes": shown,
        "mistakes_in_all": sum(map(len, found.values())),
        "confusions": [[*pair, count] for pair, count in confused.most_common(MAX_CONFUSIONS)],
        "calibration": {} if is_tagged else _calibration(*sides["test"], columns),
    }


def _of_labels(gold: Path, predicted: Path, columns: Sequence[str]) -> Iterator[dict[str, Any]]:
    rows = read_table(predicted)
    texts, ids = texts_of(rows), texts_of(rows, "id")
    for component, (wanted, given) in align(gold, predicted, columns, held_out=False).items():
        evidence = [column(rows, f"{name}_evidence") for name in component.columns]
        for row in np.flatnonzero((np.abs(wanted - given) == 1).any(1)):
            missed, wrong, right = (
                [
                    component.labels[n]
                    for n in np.flatnonzero((wanted[row] == a) & (given[row] == b))
                ]
                for a, b in ((1, 0), (0, 1), (1, 1))
            )
            marks = [
                (
                    each["start"],
                    each["end"],
                    "wrong" if each["label"] in wrong else "right",
                    each["label"],
                )
                for cells in evidence
                for each in cells[row] or ()
            ]
            yield {
                "component": component.name,
                "id": ids[row],
                "missed": missed,
                "wrong": wrong,
                "right": right,
                "confusions": [(a, b) for a in missed or [NONE] for b in wrong or [NONE]],
                "pieces": _pieces(texts[row], marks),
            }


def _of_spans(gold: Path, predicted: Path) -> Iterator[dict[str, Any]]:
    for pair in align_spans(gold, predicted, LabelSettings(), strict=False):
        parts = pair.gold - pair.predicted, pair.predicted - pair.gold, pair.gold & pair.predicted
        if not (parts[0] or parts[1]):
            continue
        missed, wrong, right = (
            to_characters(sorted(part), pair.row.tokens) if pair.row.tokens else sorted(part)
            for part in parts
        )
        met = [(a, b) for a in missed for b in wrong if a.start < b.end and b.start < a.end]
        kinds = {"missed": missed, "wrong": wrong, "right": right}
        yield {
            "component": SPANS,
            "id": "",
            **{kind: sorted({span.label for span in spans}) for kind, spans in kinds.items()},
            "confusions": [
                *((a.label, b.label + " with other bounds" * (a.label == b.label)) for a, b in met),
                *((a.label, NONE) for a in missed if all(a != other for other, _ in met)),
                *((NONE, b.label) for b in wrong if all(b != other for _, other in met)),
            ],
            "pieces": _pieces(
                pair.row.text,
                [(a, b, kind, label) for kind in kinds for a, b, label in kinds[kind]],
            ),
        }


def _pieces(text: str, marks: Sequence[Mark]) -> list[Piece]:
    """The text near the first fault, cut at marks: words, their kinds, and what ends there."""
    first = min((start for start, _, kind, _ in marks if kind != "right"), default=0)
    start = max(min(first - LEAD, len(text) - CHARACTERS_SHOWN), 0)
    end = min(start + CHARACTERS_SHOWN, len(text))
    inside = [
        (max(a, start), min(b, end), kind, name)
        for a, b, kind, name in marks
        if a < end and b > start
    ]
    edges = sorted({start, end, *(edge for mark in inside for edge in mark[:2])})
    pieces = [
        (
            text[a:b],
            sorted({kind for low, high, kind, _ in inside if low <= a and b <= high}),
            [(kind, label) for _, high, kind, label in inside if high == b],
        )
        for a, b in pairwise(edges)
    ]
    gap: Piece = (" … ", [], [])
    return [gap] * (start > 0) + pieces + [gap] * (end < len(text))


def _calibration(gold: Path, predicted: Path, columns: Sequence[str]) -> dict[str, Any]:
    """For each component and each tenth of the scores: their mean, the share right, the count."""
    rows, curves = read_table(predicted), {}
    for component, (wanted, _) in align(gold, predicted, columns, held_out=False).items():
        scores = _scores(component, rows)
        scores, wanted = (part[~np.isnan(wanted + scores)] for part in (scores, wanted))
        bins = np.minimum(scores * BINS, BINS - 1).astype(int)
        curves[component.name] = [
            [float(scores[own].mean()), float(wanted[own].mean()), int(own.sum())]
            for own in (bins == number for number in np.unique(bins))
        ]
    return curves


def _scores(component: Component, rows: pa.Table) -> np.ndarray:
    if component.kind == "flags":
        return np.array([column(rows, f"{label}_scores") for label in component.labels], float).T
    cells = column(rows, f"{component.name}_scores")
    return np.array(
        [[(cell or {}).get(label) for label in component.labels] for cell in cells], float
    )
