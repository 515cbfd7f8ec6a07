"""Scores of predicted spans against gold ones: classification, and identification alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from confliflow.errors import ConfliflowError
from confliflow.evaluation.metrics import label_scores, mean
from confliflow.files import Place
from confliflow.settings import LabelSettings
from confliflow.tagged.read import read_sentences
from confliflow.tagged.sentence import Sentence
from confliflow.tagged.tags import Span, is_iobes, lenient_spans, strict_spans


@dataclass(frozen=True)
class Pair:
    row: Sentence
    gold: frozenset[Span]
    predicted: frozenset[Span]


def score_spans(
    gold: Place, predicted: Place, columns: LabelSettings = LabelSettings(), strict: bool = False
) -> dict[str, Any]:
    """Lenient scoring reads tags as conlleval does. Strict scoring drops ill-formed spans."""
    pairs = align_spans(gold, predicted, columns, strict)
    languages = sorted({pair.row.language for pair in pairs if pair.row.language})
    return {
        "mode": "strict" if strict else "lenient",
        **measure_spans(pairs),
        "languages": {
            code: measure_spans([pair for pair in pairs if pair.row.language == code])
            for code in languages
        },
    }


def align_spans(gold: Place, predicted: Place, columns: LabelSettings, strict: bool) -> list[Pair]:
    """Rows are joined by order. Spans count tokens if both files have tags, and else characters."""
    truth = read_sentences(gold, columns)
    guesses = read_sentences(predicted, LabelSettings(text=columns.text))
    if len(truth) != len(guesses):
        raise ConfliflowError(
            f"{gold} has {len(truth):,} rows and {predicted} has {len(guesses):,}."
        )
    closed = [is_iobes(row.tags or () for row in rows if row) for rows in (truth, guesses)]
    pairs = []
    for number, (row, guess) in enumerate(zip(truth, guesses, strict=True), 1):
        if row is None:
            continue
        guess = guess or Sentence(row.text)
        if row.tags is None or guess.tags is None:
            is_same, found = row.text == guess.text, [row.spans, guess.spans]
        else:
            words = ["".join(each.text.split()) for each in (row, guess)]
            is_same = len(row.tags) == len(guess.tags) and (words[0] == words[1] or not all(words))
            found = [
                tuple(strict_spans(tags, iobes) if strict else lenient_spans(tags))
                for tags, iobes in zip((row.tags, guess.tags), closed, strict=True)
            ]
        if not is_same:
            raise ConfliflowError(f"{predicted}, row {number}: not the text of that row in {gold}.")
        pairs.append(Pair(row, frozenset(found[0]), frozenset(found[1])))
    return pairs


def measure_spans(pairs: Sequence[Pair]) -> dict[str, Any]:
    support = Counter(span.label for pair in pairs for span in pair.gold)
    claims = Counter(span.label for pair in pairs for span in pair.predicted)
    hits = Counter(span.label for pair in pairs for span in pair.gold & pair.predicted)
    placed = sum(len({s[:2] for s in p.gold} & {s[:2] for s in p.predicted}) for p in pairs)
    labels = {
        name: label_scores(hits[name], support[name], claims[name])
        for name in sorted(support + claims)
    }
    overall = label_scores(hits.total(), support.total(), claims.total())
    return {
        **overall,
        # As for label sets: the overlap of the two sides, and the share of rows with no mistake.
        "accuracy": hits.total() / max((support + claims - hits).total(), 1),
        "match_ratio": mean(np.array([pair.gold == pair.predicted for pair in pairs], float)),
        "micro_f1": overall["f1"],
        "macro_f1": mean(np.array([scores["f1"] for scores in labels.values()])),
        "identification": label_scores(placed, support.total(), claims.total()),
        "rows": len(pairs),
        "labels": labels,
    }
