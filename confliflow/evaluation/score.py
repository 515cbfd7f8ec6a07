"""Scoring a file of predictions against a file of gold labels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from confliflow.components import Component
from confliflow.errors import ConfliflowError
from confliflow.evaluation.metrics import measure
from confliflow.evaluation.spans import score_spans
from confliflow.files import Place
from confliflow.labels import Labels, read_labels
from confliflow.progress import log
from confliflow.settings import LabelSettings, as_tuple
from confliflow.tables import texts_of
from confliflow.tagged.read import has_token_labels

Aligned = dict[Component, tuple[np.ndarray, np.ndarray]]


def score(
    gold: Place,
    predicted: Place,
    columns: Sequence[str] = (),
    *,
    codebook: Path | None = None,
    strict: bool = False,
) -> dict[str, dict[str, Any]]:
    """The metrics of each label column, and of several 0/1 columns together as `a+b`."""
    settings = LabelSettings(columns := as_tuple(columns))
    if has_token_labels(gold, settings):
        return {next(iter(columns), "tags"): score_spans(gold, predicted, settings, strict)}
    scores = {}
    for component, (wanted, given) in align(gold, predicted, columns, codebook).items():
        if component.kind == "flags":
            for place, name in enumerate(component.labels):
                scores[name] = measure_flag(wanted[:, place], given[:, place])
        if component.name not in scores:
            scores[component.name] = measure(wanted, given, component.labels)
    return scores


def align(
    gold: Place,
    predicted: Place,
    columns: Sequence[str] = (),
    codebook: Path | None = None,
    held_out: bool = True,
) -> Aligned:
    """For each component, the gold and the predicted matrix, over the labels of both files."""
    truth = read_labels(gold, LabelSettings(tuple(columns), codebook=codebook), text=False)
    # Either file may be the one that shows a column to be multi-label.
    guessed = read_labels(
        predicted, LabelSettings(), [_widened(c) for c in truth.components], False
    )
    rows = _matching_rows(truth, guessed, gold, predicted)
    seen = [cell.lower() == "true" for cell in texts_of(guessed.table, "trained_on")]
    if held_out and (count := sum(seen[row] for row in rows)):
        log.warning("%d of these rows trained or tuned the model, so they flatter it", count)
    is_gold = ~truth.propagated
    if not is_gold.any():
        raise ConfliflowError(f"{gold} holds only propagated labels, which are never scored.")
    return {
        component: (
            component.targets(truth.table)[is_gold],
            component.targets(guessed.table)[rows][is_gold],
        )
        for component in guessed.components
    }


def _widened(component: Component) -> Component:
    return replace(component, kind="multi") if component.kind == "single" else component


def _matching_rows(truth: Labels, guessed: Labels, gold: Place, predicted: Place) -> list[int]:
    """Rows are joined by `id` where it is unique in both files, and else by their order."""
    ids, given = texts_of(truth.table, "id"), texts_of(guessed.table, "id")
    if all(all(keys) and len(set(keys)) == len(keys) for keys in (ids, given)):
        place = {key: row for row, key in enumerate(given)}
        if missing := [key for key in ids if key not in place]:
            raise ConfliflowError(
                f"{predicted} lacks {len(missing):,} ids of {gold}, the first being {missing[0]!r}."
            )
        return [place[key] for key in ids]
    if len(truth) != len(guessed):
        raise ConfliflowError(
            f"{gold} has {len(truth):,} rows and {predicted} has {len(guessed):,}. "
            "Give both the same rows, or an `id` column."
        )
    for row, (text, other) in enumerate(zip(truth.texts, guessed.texts, strict=True), 1):
        if text and other and text.split() != other.split():
            raise ConfliflowError(
                f"Row {row} has another text in {predicted} than in {gold}. "
                "Put the rows in the same order, or give both an `id` column."
            )
    return list(range(len(truth)))


def measure_flag(wanted: np.ndarray, given: np.ndarray) -> dict[str, Any]:
    """Accuracy over both classes, with the precision, recall and F1 of the class 1."""
    scores = measure(np.c_[1 - wanted, wanted], np.c_[1 - given, given], ("0", "1"))
    positive = scores["labels"].get("1", {})
    return scores | {name: positive.get(name) for name in ("precision", "recall", "f1")}
