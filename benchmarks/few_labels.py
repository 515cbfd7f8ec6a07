"""What propagation and `sample` are worth, and how fast propagation is.

python benchmarks/few_labels.py DATA WORK {gain,picks,speed}

`gain` and `picks` use Spanish un_quadclass with five classes, and logistic regression on frozen
MiniLM vectors as the learner. Scores are macro F1 on the test rows, over five draws of labels.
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
from confliflow.finetuning.picking import diverse, doubt_of, uncertain
from confliflow.finetuning.spreading import neighbour_walk, spread
from confliflow.modeling.vectors import centred, embed
from confliflow.settings import MINILM, PropagateSettings
from confliflow.tables import read_table, texts_of

CLASSES = Component("QuadClass", "single", tuple("01234"))
SEEDS = range(100, 105)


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


def picks(train, test) -> None:
    (vectors, classes), sizes, curves = train, (50, 100, 200, 400, 800), []
    for seed in SEEDS:
        chosen, order = (
            diverse(vectors, 50, seed),
            np.random.default_rng(seed).permutation(len(classes)),
        )
        for size in sizes:
            if size > len(chosen):
                rest = np.setdiff1d(order, chosen)
                scores = probe_scores(
                    CLASSES, vectors[np.r_[chosen, rest]], np.eye(5)[classes[chosen]]
                )
                doubt = doubt_of(CLASSES, scores[len(chosen) :])
                chosen = np.r_[
                    chosen, rest[uncertain(vectors[rest], doubt, size - len(chosen), seed)]
                ]
            curves.append(
                [learnt(vectors[rows], classes[rows], test) for rows in (chosen, order[:size])]
            )
    print(
        "labels",
        sizes,
        "\nsample, then random\n",
        np.reshape(curves, (5, -1, 2)).mean(0).T.round(3),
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
    parser.add_argument("what", nargs="+", choices=("gain", "picks", "speed"))
    args = parser.parse_args()
    train, test = load(args.data, args.work)
    for what in args.what:
        speed(train) if what == "speed" else {"gain": gain, "picks": picks}[what](train, test)


if __name__ == "__main__":
    main()
