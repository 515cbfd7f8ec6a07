import numpy as np

from confliflow import propagate
from confliflow.demo.writer import labelled_briefs
from confliflow.finetuning.spreading import agreement, neighbour_walk, spread
from confliflow.settings import PropagateSettings
from tests.kit import load, save

NONE = [np.nan, np.nan]


def test_rows_that_no_label_reaches_stay_unlabelled():
    walk = neighbour_walk(np.array([[0.0], [1], [100], [101]]), 10)
    assert spread(walk, np.array([[1, 0], [0, 1], NONE, NONE]))[1].tolist() == [
        True,
        True,
        False,
        False,
    ]


def test_several_labels_spread_together_within_a_cluster():
    points = np.r_[np.arange(4.0), 50 + np.arange(4.0)][:, None]
    votes, reached = spread(neighbour_walk(points, 3), np.array([[1, 1], *[NONE] * 6, [0, 1]]))
    assert reached.all()
    np.testing.assert_allclose(votes, [[1, 1]] * 4 + [[0, 1]] * 4)


def test_split_votes_are_not_a_confident_none():
    votes = np.array([[0.4, 0.3, 0.3], [0.1, 0, 0], [0.8, 0.2, 0]])
    np.testing.assert_allclose(agreement(votes, votes >= 0.5), [0, 0.9, 0.8], atol=1e-9)


def test_propagated_rows_carry_their_origin_and_confidence(tiny, briefs, tmp_path):
    texts = [row["text"] for row in labelled_briefs(30, seed=9)]
    corpus = save(
        tmp_path / "corpus.csv",
        [{"n": 1, "text": t} for t in (*texts, texts[0], "", load(briefs)[0]["text"])],
    )
    tally = propagate(
        briefs,
        corpus,
        tmp_path / "out.jsonl",
        settings=PropagateSettings(max_articles=25),
        base=tiny,
    )
    rows = load(tmp_path / "out.jsonl")
    assert tally.rejected == {
        "over max_articles": 5,
        "copy of a story": 1,
        "no text": 1,
        "already labelled": 1,
    }
    assert [(r["who"], r["label_origin"]) for r in rows[:120]] == [
        (r["who"], "gold") for r in load(briefs)
    ]
    spread_to = [row for row in rows[120:] if row["who"] is not None]
    assert spread_to
    assert all(
        row["label_origin"] == "propagated" and 0 < row["who_confidence"] <= 1 for row in spread_to
    )
