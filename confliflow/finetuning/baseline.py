"""The baselines that a fine-tuned encoder has to beat: linear models on fixed features."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union

from confliflow.evaluation.metrics import best_thresholds
from confliflow.files import Place
from confliflow.finetuning.examples import read_examples
from confliflow.finetuning.linear import fit_linear, logistic, svm
from confliflow.settings import MINILM, BaselineKind, LabelSettings, TrainSettings
from confliflow.tables import check_output, read_table, texts_of, with_columns, write_table
from confliflow.tally import Tally


def baseline(
    labels: Place,
    rows: Place,
    out: Place,
    columns: LabelSettings = LabelSettings(),
    kind: BaselineKind = "tfidf",
    *,
    dev: Place | None = None,
    base: str | Path = MINILM,
    keep_copies: bool = False,
) -> Tally:
    """Fit on the gold `labels`, pick thresholds on dev as the model does, and code `rows`.

    `tfidf` is logistic regression on words and characters. `svm` is the 3M paper's baseline, on
    the vectors of the frozen encoder `base`.
    """
    check_output(out)
    examples = read_examples(labels, dev, columns, TrainSettings(keep_copies=keep_copies))
    gold = examples.train.where(~examples.train.propagated)
    table = read_table(rows, [columns.text])
    texts = texts_of(table, columns.text)
    others = examples.dev.texts + texts
    known, unknown = (
        _tfidf(gold.texts, others) if kind == "tfidf" else _frozen(gold.texts, others, base)
    )
    for component in gold.components:
        model = logistic() if kind == "tfidf" else svm()
        weights, biases = fit_linear(model, known, component.targets(gold.table))
        dev_scores, scores = np.split(expit(unknown @ weights + biases), [len(examples.dev)])
        thresholds, _ = best_thresholds(
            component, component.targets(examples.dev.table), dev_scores
        )
        coded = np.array([bool(text.strip()) for text in texts], bool)
        table = with_columns(table, component.predictions(scores, thresholds, coded))
    write_table(out, table)
    return Tally(len(table), len(table))


def _tfidf(known: list[str], others: list[str]) -> tuple[Any, Any]:
    vectorizer = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, strip_accents="unicode"),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True),
    )
    return vectorizer.fit_transform(known).tocsr(), vectorizer.transform(others)


def _frozen(known: list[str], others: list[str], base: str | Path) -> list[np.ndarray]:
    from confliflow.modeling.vectors import centred, embed

    return np.split(centred(embed(base, known + others), len(known)), [len(known)])
