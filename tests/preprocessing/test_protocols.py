import pytest

from confliflow import ConfliflowError
from confliflow.experiment import Protocol
from confliflow.preprocessing.protocols import SIDES, split_run
from confliflow.settings import LabelSettings
from tests.kit import load, prose, save

# Every story is told twice, a year apart and by two outlets.
ROWS = [
    {
        "story": n,
        "text": prose(n, 30) + " Fin." * copy,
        "what": ["a"],
        "outlet": f"Diario {(n + copy * (n < 10)) % 5}",
        "fecha": f"{13 + n % 15}/{n % 12 + 1}/{2000 + n // 5 + copy}",
    }
    for n in range(50)
    for copy in (0, 1)
]


def sides_of(folder, protocol, run=0):
    tally = split_run(save(folder / "labels.jsonl", ROWS), LabelSettings(), protocol, run, folder)
    return tally, [load(folder / f"{side}.parquet") for side in SIDES]


def stories(sides):
    return [{row["story"] for row in side} for side in sides]


@pytest.mark.parametrize("kind", ["rounds", "seeds", "time", "outlet"])
def test_no_story_is_on_two_sides(kind, tmp_path):
    tally, sides = sides_of(tmp_path, Protocol(kind))
    assert sum(map(len, stories(sides))) == len(set().union(*stories(sides)))
    assert [len(side) for side in sides] == pytest.approx([60, 20, 20], abs=4)
    assert tally.rows_in == 100


def test_each_round_is_dealt_anew_and_can_be_dealt_again(tmp_path):
    first, second, again = (stories(sides_of(tmp_path, Protocol(), run)[1]) for run in (0, 1, 0))
    assert first == again != second


def test_by_time_the_newest_stories_are_the_test(tmp_path):
    assert stories(sides_of(tmp_path, Protocol("time"))[1]) == [
        set(range(30)),
        set(range(30, 40)),
        set(range(40, 50)),
    ]


def test_by_outlet_each_outlet_is_tested_once_and_then_unseen(tmp_path):
    tested = []
    for run in range(5):
        train, dev, test = (
            {row["outlet"] for row in side}
            for side in sides_of(tmp_path, Protocol("outlet"), run)[1]
        )
        assert not test & (train | dev)
        tested += test
    assert sorted(tested) == [f"Diario {n}" for n in range(5)]
    with pytest.raises(ConfliflowError, match="has 5 outlets"):
        sides_of(tmp_path, Protocol("outlet", 6))


@pytest.mark.parametrize(("keep_copies", "dropped"), [(False, 6), (True, 0)])
def test_copies_across_a_published_split_take_an_override(keep_copies, dropped, tmp_path):
    test = save(tmp_path / "published.jsonl", ROWS[:6:2])
    tally, sides = sides_of(
        tmp_path, Protocol("fixed", test=test, keep_copies=keep_copies, train_rows=20)
    )
    assert tally.rejected.get("near-copy of a held-out row", 0) == dropped
    assert (len(sides[0]), len(sides[2])) == (20, 3)
