"""What propagation and `sample` are worth, and how fast propagation is.

python benchmarks/few_labels.py DATA WORK {gain,picks,bias,speed}

`gain` and `picks` use Spanish un_quadclass with five classes, and logistic regression on frozen
MiniLM vectors as the learner. Scores are macro F1 on the test rows, over several draws of labels.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import sets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.semi_supervised import LabelSpreading

from confliflow.components import Component
from confliflow.finetuning.linear import probe_scores
from confliflow.finetuning.neighbours import nearest
from confliflow.finetuning.picking import doubt_of, next_round
from confliflow.finetuning.spreading import neighbour_walk, spread
from confliflow.modeling.vectors import centred, embed
from confliflow.settings import MINILM, PropagateSettings
from confliflow.tables import read_table, texts_of

CLASSES = Component("QuadClass", "single", tuple("01234"))
SEEDS, MANY_SEEDS = range(100, 105), range(40)


def load(data: Path, work: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    table, cache = sets.whole("un-five", data), work / "five.npy"
    if not cache.exists():
        np.save(cache, embed(MINILM, texts_of(table)))
    vectors, classes = centred(np.load(cache)), np.array(texts_of(table, "QuadClass"), int)
    paths = sets.split("un-five", data, work)
    sides = (np.isin(texts_of(table), texts_of(read_table(paths[s]))) for s in ("train", "test"))
    return [(vectors[rows], classes[rows]) for rows in sides]


def learnt(vectors, classes, test, weights=None, balanced=True) -> float:
    weights = np.ones(len(classes)) if weights is None else weights
    if balanced:
        weights = weights * weights.sum() / 5 / np.bincount(classes, weights)[classes]
    model = LogisticRegression(C=3).fit(vectors, classes, weights)
    return f1_score(test[1], model.predict(test[0]), average="macro")


def gain(train, test) -> None:
    print(
        "labels, gold only, gold only with classes balanced, with propagated rows, their accuracy"
    )
    for size in (50, 200, 800):
        rows = []
        for seed in SEEDS:
            order = np.random.default_rng(seed).permutation(len(train[0]))
            vectors, classes = train[0][order], train[1][order]
            found = spread(neighbour_walk(vectors, 10), vectors, CLASSES, np.eye(5)[classes[:size]])
            sure = np.flatnonzero(
                found.reached & (found.confidence >= PropagateSettings.min_confidence)
            )
            guessed, weights = found.chosen[sure].argmax(1), found.confidence[sure]
            both = np.r_[vectors[:size], vectors[size + sure]], np.r_[classes[:size], guessed]
            rows.append(
                [
                    *(
                        learnt(vectors[:size], classes[:size], test, balanced=b)
                        for b in (False, True)
                    ),
                    learnt(*both, test, np.r_[np.ones(size), weights * size / weights.sum()]),
                    np.mean(guessed == classes[size + sure]),
                ]
            )
        print(size, np.mean(rows, 0).round(3))


def sampled(train, labelled: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    (vectors, classes), doubt = train, None
    rest = np.setdiff1d(np.arange(len(classes)), labelled)
    if len(labelled):
        gold = np.eye(5)[classes[labelled]]
        scores = probe_scores(CLASSES, vectors[np.r_[labelled, rest]], gold)
        doubt = doubt_of(CLASSES, scores[len(labelled) :])
    found, is_random = next_round(vectors[rest], doubt, count, seed)
    return rest[found], is_random


def bias(train, test) -> None:
    """How far accuracy on held-out picks lies from that on the test rows, in rounds of 200."""
    (vectors, classes), errors = train, []
    for seed in MANY_SEEDS:
        labelled = taught = np.array([], int)
        for _ in range(2):
            rows, is_random = sampled(train, labelled, 200, seed)
            held, rest = np.split(np.random.default_rng(seed).permutation(rows[~is_random]), [30])
            labelled, taught = np.r_[labelled, rows], np.r_[taught, rest]
            model = LogisticRegression(C=3, class_weight="balanced")
            truth = model.fit(vectors[taught], classes[taught]).score(*test)
            errors += [model.score(vectors[r], classes[r]) - truth for r in (held, rows[is_random])]
    by_draw = np.reshape(errors, (-1, 4))
    print("diverse, random, uncertain, random", by_draw.mean(0).round(3))
    print("standard errors", (by_draw.std(0) / len(by_draw) ** 0.5).round(3))


def picks(train, test) -> None:
    (vectors, classes), sizes, curves = train, (50, 100, 200, 400, 800), []
    for seed in MANY_SEEDS:
        chosen, order = np.array([], int), np.random.default_rng(seed).permutation(len(classes))
        for size in sizes:
            chosen = np.r_[chosen, sampled(train, chosen, size - len(chosen), seed)[0]]
            curves.append(
                [learnt(vectors[rows], classes[rows], test) for rows in (chosen, order[:size])]
            )
    print(
        "labels",
        sizes,
        "\nsample, then random\n",
        np.reshape(curves, (-1, len(sizes), 2)).mean(0).T.round(3),
    )


def speed(train, rows: int = 200_000) -> None:
    """Rows are blends of two real vectors with noise. The peer is timed on one of the five labels."""
    random = np.random.default_rng(0)
    first, second = random.integers(len(train[0]), size=(2, rows))
    vectors = train[0][first] + 0.6 * train[0][second]
    vectors = centred(vectors + 0.02 * random.standard_normal(vectors.shape, np.float32))
    gold, started = np.eye(5)[train[1][first[:1000]]], time.process_time()
    spread(neighbour_walk(vectors, 10), vectors, Component("c", "multi", CLASSES.labels), gold)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"confliflow, five labels: {time.process_time() - started:.0f} CPU s, {peak:.1f} GB",
        flush=True,
    )
    exact = np.argsort(-vectors[:200] @ vectors.T)[:, 1:11]
    found = nearest(vectors, 10)[0][:200]
    print(
        "recall of the ten nearest:",
        np.mean([np.isin(a, b) for a, b in zip(exact, found, strict=True)]),
    )
    started = time.process_time()
    LabelSpreading("knn", n_neighbors=10).fit(vectors, np.r_[gold[:, 0], -np.ones(rows - 1000)])
    print(f"LabelSpreading, one label: {time.process_time() - started:.0f} CPU s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("what", nargs="+", choices=("gain", "picks", "bias", "speed"))
    args = parser.parse_args()
    train, test = load(args.data, args.work)
    for what in args.what:
        scored = {"gain": gain, "picks": picks, "bias": bias}
        scored[what](train, test) if what in scored else speed(train)


if __name__ == "__main__":
    main()
