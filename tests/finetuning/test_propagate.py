import numpy as np
from sklearn.neighbors import NearestNeighbors

from confliflow import propagate
from confliflow.components import Component
from confliflow.demo.writer import labelled_briefs
from confliflow.finetuning.neighbours import nearest
from confliflow.finetuning.spreading import agreement, neighbour_walk, spread
from confliflow.settings import PropagateSettings
from tests.kit import load, save

WHAT = Component("what", "multi", ("a", "b"))


def test_rows_that_no_label_reaches_stay_unlabelled():
    points = np.array([[0.0], [1], [100], [101]])
    assert spread(neighbour_walk(points, 10), points, WHAT, np.eye(2)).reached.tolist() == [
        False,
        False,
    ]


def test_several_labels_spread_together_within_a_cluster():
    points = np.array([0.0, 50, 1, 2, 3, 51, 52, 53])[:, None]
    found = spread(neighbour_walk(points, 3), points, WHAT, np.array([[1.0, 1], [0, 1]]))
    assert found.reached.all()
    assert found.chosen.tolist() == [[True, True]] * 3 + [[False, True]] * 3


def test_searching_by_cells_finds_nearly_the_exact_neighbours(monkeypatch):
    random = np.random.default_rng(0)
    points = (random.normal(size=(4000, 8)) @ random.normal(size=(8, 32))).astype(np.float32)
    distances, expected = NearestNeighbors(n_neighbors=5).fit(points).kneighbors()
    np.testing.assert_allclose(nearest(points, 5)[1], distances, atol=1e-3)
    monkeypatch.setattr("confliflow.finetuning.neighbours.EXACT_ROWS", 100)
    assert np.mean(nearest(points, 5)[0] == expected) > 0.98


def test_split_votes_are_not_a_confident_none():
    votes = np.array([[0.4, 0.3, 0.3], [0.1, 0, 0], [0.8, 0.2, 0]])
    np.testing.assert_allclose(agreement(votes, votes >= 0.5), [0, 0.9, 0.8], atol=1e-9)


def test_propagated_rows_carry_their_origin_and_confidence(tiny, briefs, tmp_path):
    texts = [" ".join(row["text"].split()[::-1]) for row in labelled_briefs(30, seed=9)]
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
