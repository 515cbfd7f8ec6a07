import unicodedata
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from confliflow.modeling.windows import Windows, cuts
from confliflow.sentences import split_sentences
from tests.kit import prose


def test_windows_are_well_formed_and_cover_a_long_text(any_encoder):
    windows, text = Windows.load(any_encoder, 512), prose(1, 1300)
    tokenizer = windows.tokenizer
    for parts in (windows([text])[0], windows.passages([text])[0].windows):
        assert {(p[0], p[-1]) for p in parts} == {(tokenizer.cls_token_id, tokenizer.sep_token_id)}
        assert max(map(len, parts)) <= 66
        assert (
            np.concatenate([p[1:-1] for p in parts]).tolist() == tokenizer(text)["input_ids"][1:-1]
        )


def test_passages_are_whole_sentences_of_the_text_as_it_was_given(any_encoder):
    windows = Windows.load(any_encoder, 512)
    text = "🚨 La región y la reunión. " + prose(1, 300)
    decomposed = unicodedata.normalize("NFD", text)
    one, other = windows.passages([text, decomposed])
    assert np.array_equal(np.concatenate(one.windows), np.concatenate(other.windows))
    passages = [decomposed[start:end] for start, end in other.ranges]
    assert len(passages) > 3
    assert " ".join(passages) == decomposed
    assert all(passage.endswith(".") for passage in passages)


def test_a_special_token_in_an_article_is_only_text(tiny):
    windows = Windows.load(tiny, 512)
    assert windows.tokenizer.mask_token_id not in windows(["a [MASK] b"])[0][0]


@given(st.integers(1, 300), st.integers(1, 40), st.sets(st.integers(0, 300)))
def test_cuts_cover_everything_in_runs_that_fit(tokens, room, preferred):
    bounds = cuts(tokens, room, np.array(sorted(p for p in preferred if p < tokens), int))
    assert (bounds[0], bounds[-1]) == (0, tokens)
    assert all(0 < end - start <= room for start, end in pairwise(bounds))


def test_sentences_do_not_end_at_titles_initials_or_decimals():
    sentences = [
        "El Sr. J. Pérez pagó 3.5 millones.",
        "«¿Quién?», dijo.",
        "Sin punto",
        "他来了。",
        "Fin",
    ]
    text = " {} {}\n{}\n{}{}".format(*sentences)
    assert [text[start:end] for start, end in split_sentences(text)] == sentences
