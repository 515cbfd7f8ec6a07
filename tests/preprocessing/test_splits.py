from collections import Counter

import pytest

from confliflow import ConfliflowError
from confliflow.preprocessing.guard import guard
from confliflow.preprocessing.splits import read_seal, seal_labels, split
from confliflow.settings import LabelSettings
from tests.kit import load, prose, save


def sides(folder, texts, chosen=()):
    rows = [
        {"text": text, "who": ["gang"], "picked_for": "Uncertainty" if text in chosen else "random"}
        for text in texts
    ]
    labels = save(folder / "labels.jsonl", rows)
    seal_labels(labels, LabelSettings(), folder / "sealed.json")
    tally = split(labels, LabelSettings(), folder / "sealed.json", folder)
    found = {
        r["text"]: s
        for s in ("train", "dev", "gate", "test", "rejects")
        for r in load(folder / f"{s}.parquet")
    }
    assert tally.rows_in == len(found) == len(texts)
    return found


def test_a_story_keeps_its_side_even_after_its_label_was_removed(tmp_path):
    first = sides(tmp_path, [prose(n) for n in range(20)])
    sides(tmp_path, [prose(n) for n in range(20, 60)])
    third = sides(tmp_path, [f"Agencias. {text}" for text in first])
    assert {text.removeprefix("Agencias. "): side for text, side in third.items()} == first


def test_too_few_labels_are_refused_and_not_sealed(tmp_path):
    with pytest.raises(ConfliflowError, match="too few different stories"):
        sides(tmp_path, [prose(1), prose(2)])
    assert read_seal(tmp_path / "sealed.json") == {}


def test_only_random_rows_test_the_model(tmp_path):
    texts = [prose(n) for n in range(100)]
    with pytest.raises(ConfliflowError, match="Label more rows whose picked_for is 'random'"):
        sides(tmp_path, texts, chosen=texts)
    found = sides(tmp_path, texts, chosen=texts[15:])
    assert {text for text, side in found.items() if side == "test"} == set(texts[:15])
    assert Counter(found.values()) == {"train": 55, "dev": 15, "gate": 15, "test": 15}

    copy = texts[0] + " Fin."
    assert sides(tmp_path, [*texts, copy], chosen=[copy])[copy] == "test"


def test_the_whole_story_of_a_held_out_text_is_held_back(tmp_path):
    text_on = {side: text for text, side in sides(tmp_path, [prose(n) for n in range(20)]).items()}
    corpus = [
        ("a", text_on["test"] + " Fin."),
        ("a", prose("rewritten")),
        ("b", text_on["dev"]),
        ("c", text_on["train"]),
        ("d", text_on["gate"]),
    ]
    rows = [{"id": str(n), "story": story, "text": text} for n, (story, text) in enumerate(corpus)]
    tally = guard(
        save(tmp_path / "corpus.parquet", rows),
        tmp_path / "sealed.json",
        tmp_path / "out.parquet",
        tmp_path / "no.parquet",
    )
    assert [row["story"] for row in load(tmp_path / "out.parquet")] == ["c"]
    assert tally.rejected == {"near-copy of a held-out row": 4}
