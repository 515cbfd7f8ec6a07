"""The baseline that an encoder has to beat: TF-IDF and logistic regression on the gold rows."""

from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_union

from confliflow.evaluation.metrics import best_threshold
from confliflow.finetuning.examples import read_examples
from confliflow.settings import LabelSettings
from confliflow.tables import read_table, texts_of, with_columns, write_table
from confliflow.tally import Tally


def predict_baseline(
    train: Path, dev: Path, rows: Path, columns: LabelSettings, out: Path
) -> Tally:
    """Fit on `train`, pick thresholds on `dev` as the model does, and code `rows`."""
    examples = read_examples(train, dev, columns)
    gold = examples.train.where(~examples.train.propagated)
    table = read_table(rows)
    vectorizer = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, strip_accents="unicode"),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True),
    )
    known = vectorizer.fit_transform(gold.texts).tocsr()
    unknown = vectorizer.transform(examples.dev.texts + texts_of(table))
    for component in gold.components:
        targets = component.targets(gold.table)
        scores = np.column_stack([_probabilities(known, label, unknown) for label in targets.T])
        dev_scores, scores = np.split(scores, [len(examples.dev)])
        threshold, _ = best_threshold(component, component.targets(examples.dev.table), dev_scores)
        coded = np.ones(len(table), bool)
        table = with_columns(table, component.predictions(scores, threshold, coded))
    write_table(out, table)
    return Tally(len(table), len(table))


def _probabilities(
    known: sparse.csr_matrix, label: np.ndarray, unknown: sparse.csr_matrix
) -> np.ndarray:
    coded = ~np.isnan(label)
    if len(set(label[coded])) < 2:
        return np.full(unknown.shape[0], label[coded].sum() > 0, float)
    model = LogisticRegression(C=10, class_weight="balanced", solver="liblinear", random_state=0)
    return model.fit(known[coded], label[coded]).predict_proba(unknown)[:, 1]
