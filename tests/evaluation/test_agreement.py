import json

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from confliflow import ConfliflowError, agree
from confliflow.evaluation.agreement import cohen_kappa, fleiss_kappa
from tests.kit import command, load, save

ANSWERS = {
    "a": ["x; y", "x", "y", "[]", "x"],
    "b": ["y; x", "X", "x", "[]", "y"],
    "c": ["x; y", "x", "y", "[]", None],
}


def rows_of(coder):
    return [{"text": f"nota {n}", "what": what} for n, what in enumerate(ANSWERS[coder])]


def test_cohens_kappa_is_scikit_learns():
    first, second = (np.random.default_rng(seed).random((80, 3)) < 0.3 for seed in (0, 1))
    second[:50] = first[:50]
    expected = [cohen_kappa_score(a, b) for a, b in zip(first.T, second.T, strict=True)]
    np.testing.assert_allclose(cohen_kappa(first * 1.0, second * 1.0), expected)


def test_fleiss_kappa_of_a_worked_example():
    # Agreement by row is 1, 1/3, 1/3 and 1, and chance is 1/2.
    votes = np.array([[1, 1, 1], [1, 1, 0], [1, 0, 0], [0, 0, 0], [1, np.nan, np.nan]]).T[..., None]
    assert fleiss_kappa(votes) == pytest.approx([1 / 3])


def test_files_in_any_order_give_disputes_and_a_majority(tmp_path):
    files = [save(tmp_path / f"{c}.csv", rows_of(c)[:: -1 if c == "b" else 1]) for c in ANSWERS]
    result = agree(files, out=tmp_path / "gold.jsonl", disputes=tmp_path / "disputes.jsonl")["what"]
    assert (result["rows"], result["disputed"], result["exact_match"]) == (5, 2, 0.6)
    assert result["pairs"]["a & c"] == 1
    assert [row["what"] for row in load(tmp_path / "gold.jsonl")] == [
        ["x", "y"],
        ["x"],
        ["y"],
        [],
        None,
    ]
    assert load(tmp_path / "disputes.jsonl")[0] == {
        "text": "nota 2",
        "what: a": ["y"],
        "what: b": ["x"],
        "what: c": ["y"],
    }


def test_one_file_with_a_column_of_coders_gives_the_same(tmp_path):
    together = save(
        tmp_path / "all.csv", [row | {"Coder": c} for c in ANSWERS for row in rows_of(c)]
    )
    apart = agree([save(tmp_path / f"{c}.csv", rows_of(c)) for c in ANSWERS])
    assert json.loads(command("agree", together, "--coder", "coder", "--json").stdout) == apart
    with pytest.raises(ConfliflowError, match="needs two coders"):
        agree(together)
