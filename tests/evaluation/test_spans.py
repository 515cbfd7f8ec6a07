import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities, precision_recall_fscore_support
from seqeval.scheme import IOB2, IOBES, Entities

from confliflow import ConfliflowError, score
from confliflow.tagged.tags import bio, lenient_spans, strict_spans
from tests.kit import command, save


def tags_of(prefixes):
    return st.lists(
        st.sampled_from(["O", *(f"{p}-{t}" for p in prefixes for t in ("PER", "LOC"))]),
        min_size=1,
        max_size=12,
    )


def files(folder, gold, predicted, **more):
    return [
        save(
            folder / f"{name}.jsonl",
            [
                {"tokens": ["x"] * len(tags), "tags": tags} | {k: v[n] for k, v in more.items()}
                for n, tags in enumerate(rows)
            ],
        )
        for name, rows in (("gold", gold), ("predicted", predicted))
    ]


@given(tags_of("BIES"))
def test_lenient_spans_are_seqevals_and_survive_bio(tags):
    spans = lenient_spans(tags)
    assert [(label, start, end - 1) for start, end, label in spans] == get_entities(tags)
    assert lenient_spans(bio(spans, len(tags))) == spans


@given(
    st.one_of(st.tuples(tags_of("BI"), st.just(IOB2)), st.tuples(tags_of("BIES"), st.just(IOBES)))
)
def test_strict_spans_are_seqevals(case):
    tags, scheme = case
    expected = [(e.start, e.end, e.tag) for e in Entities([tags], scheme).entities[0]]
    assert strict_spans(tags, scheme is IOBES) == expected


def test_scores_are_seqevals_and_come_by_type_and_language(tmp_path):
    gold = [["B-PER", "I-PER", "O", "B-LOC"], ["B-LOC", "O", "B-PER"], ["O", "O"]]
    predicted = [["B-PER", "I-PER", "O", "B-PER"], ["B-LOC", "I-LOC", "B-PER"], ["O", "B-LOC"]]
    scores = score(*files(tmp_path, gold, predicted, language=["es", "PT", "pt"]))["tags"]
    micro, macro = (
        precision_recall_fscore_support(gold, predicted, average=a) for a in ("micro", "macro")
    )
    assert [scores[name] for name in ("precision", "recall", "f1", "macro_f1")] == pytest.approx(
        [*micro[:3], macro[2]]
    )
    assert scores["identification"]["f1"] == pytest.approx(2 * 3 / 9)
    assert {code: of["f1"] for code, of in scores["languages"].items()} == {"es": 0.5, "pt": 0.4}
    assert scores["labels"]["LOC"]["support"] == 2


def test_the_mode_decides_an_ill_formed_span_and_is_named(tmp_path):
    paths = files(tmp_path, [["B-ORG", "I-ORG"]], [["I-ORG", "I-ORG"]])
    results = [score(*paths, strict=strict)["tags"] for strict in (False, True)]
    assert [(of["mode"], of["f1"]) for of in results] == [("lenient", 1), ("strict", 0)]
    assert "strict mode" in command("score", *paths, "--strict").stdout


def test_types_stay_whole(tmp_path):
    rows = [["ATTACK", "O", "ARREST"], ["B_Conflict:Attack", "B_Justice:Arrest-Jail"]]
    labels = score(*files(tmp_path, rows, rows))["tags"]["labels"]
    assert list(labels) == ["ARREST", "ATTACK", "Conflict:Attack", "Justice:Arrest-Jail"]


def test_tags_alone_are_scored_as_spans_and_not_as_sets(tmp_path):
    gold = save(tmp_path / "gold.jsonl", [{"tags": ["B-PER", "O", "B-PER"]}])
    predicted = save(tmp_path / "predicted.csv", [{"tags": ["B-PER", "B-PER", "O"]}])
    assert score(gold, predicted, ["tags"])["tags"]["f1"] == 0.5


def test_a_cut_row_is_refused(tmp_path):
    with pytest.raises(ConfliflowError, match="row 1: not the text"):
        score(*files(tmp_path, [["O", "B-PER"]], [["O"]]))
