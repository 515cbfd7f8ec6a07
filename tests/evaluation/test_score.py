import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from confliflow import ConfliflowError, score
from confliflow.evaluation.evaluate import evaluate
from confliflow.evaluation.metrics import measure
from tests.kit import command, prose, save


def scored(tmp_path, gold, predicted):
    files = (
        save(tmp_path / f"{n}.jsonl", [{"what": cell} for cell in cells])
        for n, cells in enumerate((gold, predicted))
    )
    return score(*files, ["what"])["what"]


@given(st.integers(0, 10_000), st.integers(2, 6))
def test_the_metrics_agree_with_scikit_learn(seed, labels):
    random = np.random.default_rng(seed)
    gold, predicted = random.integers(2, size=(2, 30, labels))
    gold[np.arange(30), np.arange(30) % labels] = 1
    ours = measure(gold, predicted, tuple("abcdef"[:labels]))
    by_row = {"average": "samples", "zero_division": 0}
    expected = {
        "accuracy": metrics.jaccard_score(gold, predicted, **by_row),
        "precision": metrics.precision_score(gold, predicted, **by_row),
        "recall": metrics.recall_score(gold, predicted, **by_row),
        "f1": metrics.f1_score(gold, predicted, **by_row),
        "match_ratio": metrics.accuracy_score(gold, predicted),
        "micro_f1": metrics.f1_score(gold, predicted, average="micro"),
        "macro_f1": metrics.f1_score(gold, predicted, average="macro"),
    }
    assert {name: ours[name] for name in expected} == pytest.approx(expected)


def test_rows_empty_on_both_sides_are_skipped_and_said_to_be(tmp_path):
    cells = [["a"]] + [[]] * 9
    scores = scored(tmp_path, cells, cells)
    assert (scores["f1"], scores["match_ratio"], scores["rows_skipped"]) == (1, 1, 9)
    assert (
        "9 rows skipped"
        in command("score", tmp_path / "0.jsonl", tmp_path / "1.jsonl", "--label", "what").stdout
    )


def test_a_row_that_was_not_coded_does_not_count_and_an_unknown_label_does(tmp_path):
    scores = scored(tmp_path, [["a"], None], [["a", "z"], ["a"]])
    assert (scores["precision"], scores["recall"], scores["rows"], scores["rows_not_coded"]) == (
        0.5,
        1,
        1,
        1,
    )


def test_a_flag_has_the_f1_of_its_positive_class(tmp_path):
    scores = scored(tmp_path, [1, 1, 0, 0, 0], [1, 0, 0, 0, 0])
    assert (scores["accuracy"], scores["precision"], scores["recall"]) == (0.8, 1, 0.5)


def test_classes_named_by_numbers_are_single_label(tmp_path):
    scores = scored(tmp_path, [0, 1, 2, 2], [0, 1, 1, 1])
    assert (scores["accuracy"], scores["macro_f1"]) == (0.5, 0.5)


def test_a_missing_prediction_counts_as_wrong(tmp_path):
    assert scored(tmp_path, [["a"], ["a"]], [["a"], None])["f1"] == 0.5


def test_rows_are_joined_by_id_and_propagated_ones_are_never_scored(tmp_path):
    gold = [
        {"id": n, "what": [label], "label_origin": "propagated" if n == 2 else "gold"}
        for n, label in enumerate("abc")
    ]
    predicted = [{"id": "2", "what": "x"}, {"id": "1", "what": "b"}, {"id": "0", "what": "a"}]
    scores = score(save(tmp_path / "g.jsonl", gold), save(tmp_path / "p.csv", predicted))["what"]
    assert (scores["f1"], scores["rows"]) == (1, 2)


def test_files_that_do_not_line_up_are_refused(tmp_path):
    with pytest.raises(ConfliflowError, match=r"has 2 rows and .* has 1"):
        scored(tmp_path, ["a", "b"], ["a"])


def test_the_interval_of_a_difference_is_paired(tmp_path):
    rows = [{"text": prose(n), "what": ["a"]} for n in range(100)]
    test = save(tmp_path / "test.parquet", rows)
    model, baseline = (
        save(
            tmp_path / f"{right}.parquet",
            [row | {"what": ["a" if n < right else "b"]} for n, row in enumerate(rows)],
        )
        for right in (58, 50)
    )
    evaluate(test, model, baseline, ("what",), tmp_path / "scores.json")
    what = json.loads((tmp_path / "scores.json").read_text())["components"]["what"]
    assert what["model"]["f1_interval"][0] < what["baseline"]["f1"]
    assert 0 < what["difference_interval"][0] < 0.08 < what["difference_interval"][1]
