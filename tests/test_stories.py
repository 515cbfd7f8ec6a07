import random

from hypothesis import given
from hypothesis import strategies as st

from confliflow.stories.overlap import Overlap
from confliflow.stories.sides import deal_sides
from tests.kit import prose

SHARES = {"train": 0.6, "dev": 0.2, "test": 0.2}


def test_edits_excerpts_and_quotations_overlap_but_other_texts_do_not():
    text = prose(1, 200)
    edited = " ".join(
        "otro" if n % 12 == 0 else word for n, word in enumerate(text.upper().split())
    )
    others = [
        edited,
        text[:300],
        f"{prose(2, 900)} {text}",
        prose(3),
        " ".join(text.split()[:4]),
        "",
    ]
    assert sorted(row for row, _ in Overlap([text]).pairs(others)) == [0, 1, 2]


@given(st.lists(st.integers(0, 25), min_size=1, max_size=60), st.integers(0, 59))
def test_a_story_is_on_one_side_also_when_it_arrives_in_two_rounds(stories, cut):
    texts = [f"{prose(story, 40)} Copia {n}." for n, story in enumerate(stories)]
    first = deal_sides(texts[: cut + 1], SHARES, {})
    later = deal_sides(texts, SHARES, dict(zip(texts, first, strict=False)))
    assert later[: cut + 1] == first
    assert len(set(zip(stories, later, strict=True))) == len(set(stories))


def test_sides_get_their_shares_whatever_the_order():
    texts = [prose(n, 30) for n in range(100)]
    sides = dict(zip(texts, deal_sides(texts, SHARES, {}), strict=True))
    assert [list(sides.values()).count(side) for side in SHARES] == [60, 20, 20]
    random.Random(0).shuffle(texts)
    assert deal_sides(texts, SHARES, {}) == [sides[text] for text in texts]


def test_a_text_that_bridges_two_sides_gets_none():
    sealed = {prose(1): "train", prose(2): "test"}
    assert deal_sides([" ".join(sealed)], SHARES, sealed) == [None]
