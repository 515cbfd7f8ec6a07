import json
import random
import signal

import pytest
import torch
from safetensors.torch import load_file

from confliflow import Coder, ConfliflowError, predict, score, train
from confliflow.finetuning.examples import read_examples
from confliflow.settings import LabelSettings, TrainSettings
from tests.kit import command, killed_before_renaming, load, prose, save

QUICK = TrainSettings(epochs=25, learning_rate=2e-3, length=18)


def examples(count, seed):
    """Texts in which one word gives away each label."""
    dice, rows = random.Random(seed), []
    for number in range(count):
        what = sorted(dice.sample(["kidnapped", "murdered"], dice.randint(0, 2)))
        where, armed = dice.choice(["Cali", "Natal"]), dice.randint(0, 1)
        text = " ".join([prose(f"{seed} {number}", 10), *what, where, *["gunmen"] * armed])
        rows.append({"id": number, "text": text, "what": what, "where": where, "armed": armed})
    return rows


@pytest.fixture(scope="module")
def model(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    rows = [row | {"where": None} if row["id"] % 4 == 0 else row for row in examples(240, 0)]
    train(
        save(folder / "labels.csv", rows),
        folder / "model",
        LabelSettings(("what", "where", "armed")),
        QUICK,
        base=tiny,
    )
    return folder / "model"


def test_lists_names_and_flags_are_learnt_together(model, tmp_path):
    gold = save(tmp_path / "gold.jsonl", examples(60, 1))
    predict(model, gold, tmp_path / "coded.csv")
    scores = score(gold, tmp_path / "coded.csv", ["what", "where", "armed"])
    assert {name: of["f1"] > 0.9 for name, of in scores.items()} == {
        "what": True,
        "where": True,
        "armed": True,
    }


def test_predict_gives_one_row_for_each_row_in_order(model, tmp_path):
    rows = [
        {"n": n, "nota": text}
        for n, text in enumerate(["Cali", None, *(prose(n, 10) for n in range(70))])
    ]
    tally = predict(model, save(tmp_path / "in.jsonl", rows), tmp_path / "out.parquet", text="nota")
    coded = load(tmp_path / "out.parquet")
    assert (tally.rows_out, [row["n"] for row in coded]) == (72, list(range(72)))
    assert list(coded[0]) == [
        "n",
        "nota",
        "what",
        "what_scores",
        "where",
        "where_scores",
        "armed",
        "armed_scores",
    ]
    assert set(coded[1].values()) == {1, None}


def test_no_rows_in_give_no_rows_out(model, tmp_path):
    (tmp_path / "in.csv").write_text("text\n")
    predict(model, tmp_path / "in.csv", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == [
        "text,what,what_scores,where,where_scores,armed,armed_scores"
    ]


def test_the_last_sentence_of_a_long_article_is_read(model):
    (row,) = Coder.load(model).code([f"{prose(1, 900)} kidnapped Cali"])
    (without,) = Coder.load(model).code([f"{prose(1, 900)} calle Cali"])
    assert "kidnapped" in row["what"]
    assert row["what_scores"]["kidnapped"] > without["what_scores"]["kidnapped"]


def test_a_text_gets_the_same_scores_alone_among_others_and_in_a_new_process(model, tmp_path):
    rows, coder = examples(10, 2), Coder.load(model)
    together = coder.code([row["text"] for row in rows])
    assert (
        command(
            "predict", model, save(tmp_path / "in.jsonl", rows), "-o", tmp_path / "out.jsonl"
        ).returncode
        == 0
    )
    assert [
        {name: row[name] for name in together[0]} for row in load(tmp_path / "out.jsonl")
    ] == together
    for row, among in zip(rows, together, strict=True):
        (alone,) = coder.code([row["text"]])
        assert alone["what"] == among["what"]
        assert alone["what_scores"] == pytest.approx(among["what_scores"], abs=0.01)


def test_a_model_is_safetensors_and_json_with_a_version(model, tmp_path):
    assert {path.suffix for path in model.iterdir()} == {".json", ".safetensors"}
    (tmp_path / "heads.safetensors").touch()
    (tmp_path / "confliflow.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ConfliflowError, match="newer confliflow"):
        Coder.load(tmp_path)


def test_dev_is_gold_and_has_no_copy_in_training(tmp_path):
    gold = [{"text": prose(n), "who": ["gang"], "label_origin": "gold"} for n in range(40)]
    copies = [row | {"text": row["text"] + " Fin.", "label_origin": "propagated"} for row in gold]
    found = read_examples(save(tmp_path / "labels.jsonl", gold + copies), None, LabelSettings())
    assert found.tally.rejected == {"set aside as dev": 6, "near-copy of a dev row": 6}
    assert not found.dev.propagated.any()
    assert not any(held in text for held in found.dev.texts for text in found.train.texts)


@pytest.mark.skipif(torch.cuda.is_available(), reason="CUDA's sums have no fixed order")
def test_a_killed_run_ends_with_the_model_of_a_whole_one(tiny, briefs, tmp_path):
    arguments = ["train", briefs, "--base", tiny, "--epochs", 2, "-o", tmp_path / "resumed"]
    killer = "import confliflow.modeling.loop as loop; loop.CHECKPOINT_SECONDS = 0"
    assert (
        command(*arguments, code=killer + killed_before_renaming(".checkpoint", 30)).returncode
        == -signal.SIGKILL
    )
    assert "Resuming after step 30" in command(*arguments).stderr
    train(briefs, tmp_path / "whole", settings=TrainSettings(epochs=2), base=tiny)
    for name in ("model.safetensors", "heads.safetensors"):
        resumed, whole = (load_file(tmp_path / run / name) for run in ("resumed", "whole"))
        torch.testing.assert_close(resumed, whole, atol=0, rtol=0)
