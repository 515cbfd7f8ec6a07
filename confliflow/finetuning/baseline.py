"""The baselines that a fine-tuned encoder has to beat."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

from confliflow.errors import ConfliflowError
from confliflow.evaluation.metrics import best_thresholds
from confliflow.files import Place
from confliflow.finetuning.examples import read_examples, read_tagged
from confliflow.finetuning.linear import fit_linear, logistic, svm
from confliflow.settings import MINILM, BaselineKind, LabelSettings, TrainSettings
from confliflow.tables import (
    check_output,
    read_table,
    table_writer,
    texts_of,
    with_columns,
    write_table,
)
from confliflow.tagged.read import has_token_labels, sentences_of, token_batches
from confliflow.tagged.sentence import Sentence, to_words
from confliflow.tagged.tags import bio, lenient_spans
from confliflow.tagged.write import span_columns
from confliflow.tally import Tally


def baseline(
    labels: Place,
    rows: Place,
    out: Place,
    columns: LabelSettings = LabelSettings(),
    kind: BaselineKind | None = None,
    settings: TrainSettings = TrainSettings(),
    *,
    dev: Place | None = None,
    base: str | Path = MINILM,
) -> Tally:
    """Fit on the gold `labels`, pick thresholds on dev as the model does, and code `rows`.

    `tfidf` is logistic regression on words and characters, and `svm` the 3M paper's baseline on
    the vectors of the frozen `base`. For token labels, `commonest` gives each word its usual tag.
    """
    check_output(out)
    are_spans = has_token_labels(labels, columns)
    if kind and (kind == "commonest") != are_spans:
        raise ConfliflowError(f"The baseline {kind!r} cannot learn from the labels in {labels}.")
    if are_spans:
        return _commonest_tags(read_tagged(labels, dev, columns, settings)[0], rows, columns, out)
    examples = read_examples(labels, dev, columns, settings)
    gold = examples.train.where(~examples.train.propagated)
    table = read_table(rows, [columns.text])
    texts = texts_of(table, columns.text)
    others = examples.dev.texts + texts
    known, unknown = (
        _frozen(gold.texts, others, base) if kind == "svm" else tfidf(gold.texts, others)
    )
    for component in gold.components:
        model = svm() if kind == "svm" else logistic()
        weights, biases = fit_linear(model, known, component.targets(gold.table))
        dev_scores, scores = np.split(expit(unknown @ weights + biases), [len(examples.dev)])
        thresholds, _ = best_thresholds(
            component, component.targets(examples.dev.table), dev_scores
        )
        coded = np.array([bool(text.strip()) for text in texts], bool)
        table = with_columns(table, component.predictions(scores, thresholds, coded))
    write_table(out, table)
    return Tally(len(table), len(table))


def _commonest_tags(
    known: Sequence[Sentence], rows: Place, columns: LabelSettings, out: Place
) -> Tally:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for row in known:
        units = row.tokens or row.words()
        for word, tag in zip(
            row.spelt(units), bio(to_words(row.spans, units), len(units)), strict=True
        ):
            counts[word][tag] += 1
    usual = {word: tags.most_common(1)[0][0] for word, tags in counts.items()}
    with table_writer(out) as writer:
        for _, batch in token_batches(rows, columns):
            sentences = sentences_of(batch, columns.text)
            places = [row.tokens or row.words() for row in sentences]
            found = [
                lenient_spans([usual.get(word, "O") for word in row.spelt(own)])
                for row, own in zip(sentences, places, strict=True)
            ]
            writer.add(with_columns(batch, span_columns(batch, sentences, places, found)))
    return Tally(writer.rows, writer.rows)


def tfidf(known: list[str], others: list[str]) -> tuple[Any, Any]:
    """Words and word pairs, beside runs of three to five characters."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, strip_accents="unicode")
    runs = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5))
    weigh = TfidfTransformer(sublinear_tf=True)
    fitted = words.fit_transform(known), weigh.fit_transform(_by_word(known, runs.fit_transform))
    applied = words.transform(others), weigh.transform(_by_word(others, runs.transform))
    return sparse.hstack(fitted, "csr"), sparse.hstack(applied, "csr")


def _by_word(texts: list[str], count: Callable[[Any], Any]) -> Any:
    """Runs stay inside a word, so each different word need be cut up only once."""
    words = CountVectorizer(analyzer=str.split)
    return words.fit_transform(texts) @ count(words.get_feature_names_out())


def _frozen(known: list[str], others: list[str], base: str | Path) -> list[np.ndarray]:
    from confliflow.modeling.vectors import centred, embed

    return np.split(centred(embed(base, known + others), len(known)), [len(known)])
