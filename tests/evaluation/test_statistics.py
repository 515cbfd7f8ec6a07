from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from confliflow.evaluation import statistics
from confliflow.evaluation.scored import label_part, value_of
from confliflow.evaluation.statistics import holm, over_rounds, over_seeds, resampled

F1 = partial(value_of, metric="f1")


def share_called_different(p_values):
    return np.mean(np.array(p_values) < 0.05)


def on_one_test_set(random, seeds, luck_of_training, gain=0.0):
    """Two arms that err on the same hard stories, each of which has three near-copies."""
    stories, ease = np.repeat(np.arange(150), 3), random.uniform(0.4, 0.9, 150)

    def arm(shift):
        habits = ease + random.normal(0, 0.1, 150) + shift
        right = (
            random.random(150) < habits + random.normal(0, luck_of_training) for _ in range(seeds)
        )
        return np.array(
            [resampled(np.c_[own[stories], np.ones((450, 3))], stories, F1) for own in right]
        )

    return over_seeds(arm(gain) - arm(0)).p_value


@pytest.mark.parametrize(("seeds", "luck_of_training"), [(1, 0), (5, 0), (5, 0.05)])
def test_equal_arms_on_one_split_are_called_different_about_one_time_in_twenty(
    seeds, luck_of_training, monkeypatch
):
    monkeypatch.setattr(statistics, "RESAMPLES", 200)
    random = np.random.default_rng(0)
    rate = share_called_different(
        [on_one_test_set(random, seeds, luck_of_training) for _ in range(1000)]
    )
    print(rate)
    assert 0.02 <= rate <= 0.08
    assert (
        share_called_different([on_one_test_set(random, seeds, 0, 0.25) for _ in range(20)]) > 0.9
    )


def test_over_repeated_splits_the_correction_is_what_keeps_that_rate():
    """Two nearest-mean classifiers read two equally telling features of one set of 300 rows."""
    random, corrected, plain = np.random.default_rng(0), [], []
    for _ in range(600):
        classes = random.random(300) < 0.5
        features, gains = classes[:, None] + random.normal(size=(300, 2)), []
        for _ in range(14):
            train, _, test = np.split(random.permutation(300), [180, 240])
            middle = np.mean([features[train][classes[train] == c].mean(0) for c in (0, 1)], 0)
            gains.append(np.diff(((features[test] > middle) == classes[test, None]).mean(0))[0])
        corrected.append(over_rounds(np.array(gains), 60 / 180).p_value)
        plain.append(over_rounds(np.array(gains), 0).p_value)
    print(share_called_different(corrected), share_called_different(plain))
    assert 0.02 <= share_called_different(corrected) <= 0.08
    assert share_called_different(plain) > 0.25
    assert plain[-1] == pytest.approx(stats.ttest_1samp(gains, 0).pvalue)


def test_holm_steps_down_and_never_reorders():
    assert holm([0.04, None, 0.01, 0.03, 0.5]) == pytest.approx([0.09, None, 0.04, 0.09, 0.5])


def test_scores_from_summed_counts_are_scikit_learns():
    gold, given = (np.random.default_rng(seed).random((60, 4)) < 0.5 for seed in (0, 1))
    gold[:, 0] |= ~gold.any(1)
    part = label_part(gold * 1.0, given * 1.0, tuple("abcd"), False)
    measured = part.measure(np.arange(60))
    for metric, average in {"f1": "samples", "micro_f1": "micro", "macro_f1": "macro"}.items():
        expected = pytest.approx(metrics.f1_score(gold, given, average=average))
        assert value_of(part.counts.sum(0), metric) == expected == measured[metric]
    flag = label_part(gold[:, :1] * 1.0, given[:, :1] * 1.0, ("a",), True)
    assert F1(flag.counts.sum(0)) == pytest.approx(metrics.f1_score(gold[:, 0], given[:, 0]))
