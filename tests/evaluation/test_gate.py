from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.gate import better_tries, equal_years
from confliflow.evaluation.gate import Marks, judge, level, p_value
from confliflow.evaluation.marks import marks_of
from tests.kit import save

ALL = np.ones(100, bool)
POOR, GOOD = np.full(100, 0.5), np.full(100, 0.8)


@given(st.lists(st.integers(-100, 100), max_size=8))
def test_the_p_value_is_that_of_trying_every_sign(hundredths):
    totals = [np.dot(signs, hundredths) for signs in product((1, -1), repeat=len(hundredths))]
    exact = np.mean(np.array(totals) >= sum(hundredths))
    assert p_value(np.array(hundredths) / 100) == pytest.approx(exact)


def test_no_number_of_tests_spends_more_than_the_yearly_risk():
    levels = [level(earlier, 0.05) for earlier in range(10_000)]
    assert 0.049 < sum(levels) <= 0.05 and levels == sorted(levels, reverse=True)


def test_an_equal_challenger_is_promoted_in_few_years_where_a_plain_test_would_in_many():
    gate, plain = equal_years(stories=60, years=150)
    assert gate < 0.05 and plain > 0.4


@pytest.mark.parametrize(("stories", "error", "points"), [(100, 0.15, 21), (400, 0.25, 10)])
def test_a_clearly_better_challenger_is_nearly_always_promoted(stories, error, points):
    gain, share = better_tries(stories, error, tries=100)
    assert 100 * gain == pytest.approx(points, abs=1) and share > 0.95


def test_a_small_gate_promotes_nobody_and_spends_no_test():
    verdict = judge(Marks(np.zeros(29)), Marks(np.ones(29)), ALL[:29], 0)
    assert not verdict.promote and not verdict.figures and "needs 30" in verdict.reason


def test_a_better_challenger_is_refused_if_one_label_collapses():
    champion = Marks(POOR, {"kidnapping": 0.7, "arson": 0.1})
    assert judge(champion, Marks(GOOD, {"kidnapping": 0.6, "arson": 0}), ALL, 0).promote
    verdict = judge(champion, Marks(GOOD, {"kidnapping": 0.2, "arson": 0.9}), ALL, 0)
    assert not verdict.promote and "'kidnapping' collapsed" in verdict.reason


def test_wrong_labels_that_flood_the_gate_do_not_promote_the_model_that_learnt_them():
    settled = np.arange(100) < 20
    champion, challenger = Marks(settled * 1.0), Marks(~settled * 1.0)
    assert judge(champion, challenger, ~ALL, 0).promote
    verdict = judge(champion, challenger, settled, 0)
    assert not verdict.promote and "check the new labels" in verdict.reason


def test_copies_count_as_one_story_and_rightly_giving_no_label_counts(tmp_path):
    def rows(name, cells):
        return save(tmp_path / name, [{"text": str(n), "who": c} for n, c in enumerate(cells)])

    gold = rows("gold.jsonl", [["gang"], ["gang"], [], []])
    given = rows("given.jsonl", [["gang"], [], [], ["gang"]])
    marks = marks_of(gold, given, ["who"], np.array([0, 0, 1, 2]))
    assert marks.stories.tolist() == [0.5, 1, 0]
