import json
import random
import signal
import unicodedata
from dataclasses import replace

import pytest
import torch
from safetensors.torch import load_file

from confliflow import Coder, ConfliflowError, baseline, predict, score, train
from confliflow.finetuning.examples import read_examples
from confliflow.modeling.coder import Design
from confliflow.modeling.encoder import load_network
from confliflow.settings import LabelSettings, TrainSettings
from tests.kit import WORDS, command, killed_before_renaming, load, prose, save

QUICK = TrainSettings(epochs=16, learning_rate=2e-3, length=18)
LABELS = LabelSettings(("what", "where", "armed"))
COLUMNS = [
    *(name + ending for name in LABELS.columns for ending in ("", "_scores", "_evidence")),
    "model_id",
    "trained_on",
]


def examples(count, seed, filler=10):
    """Texts in which one word gives away each label."""
    dice, rows = random.Random(seed), []
    for number in range(count):
        what = sorted(dice.sample(["kidnapped", "murdered"], dice.randint(0, 2)))
        where, armed = dice.choice(["Cali", "Natal"]), dice.randint(0, 1)
        words = [*dice.sample(WORDS, filler), *what, where, *["gunmen"] * armed]
        text = " ".join(dice.sample(words, len(words))) + "."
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


def f1s(model, folder, columns=LABELS.columns):
    gold = save(folder / "gold.jsonl", examples(60, 1))
    predict(model, gold, folder / "coded.csv")
    return [of["f1"] for of in score(gold, folder / "coded.csv", columns).values()]


@pytest.mark.parametrize(
    "changes",
    [{"adapters": "se"}, {"adapters": "pal"}, {"adapters": "none"}, {"loss": "focal"}],
    ids=str,
)
def test_each_form_learns_with_the_encoder_alone(changes, tiny, tmp_path):
    columns, settings = (
        LabelSettings(("where", "armed")),
        replace(QUICK, epochs=10, lexicon=False, **changes),
    )
    labels, dev = (save(tmp_path / f"{n}.csv", examples(120 // n, n, 5)) for n in (1, 3))
    assert (
        train(labels, tmp_path / "model", columns, settings, dev=dev, base=tiny).figures["dev_f1"]
        > 0.9
    )


def test_adapters_only_leaves_the_encoder_as_it_was(tiny, briefs, tmp_path):
    train(
        briefs,
        tmp_path / "model",
        settings=TrainSettings(1, adapters="pal", adapters_only=True),
        base=tiny,
    )
    coder = Coder.load(tmp_path / "model", int8=False)
    torch.testing.assert_close(
        coder.encoder.state_dict(), load_network(tiny).state_dict(), atol=0, rtol=0
    )
    assert coder.heads[0].adapter.up.weight.any()


def test_a_preset_gives_way_to_the_users_settings(tiny, briefs, tmp_path):
    train(briefs, tmp_path / "model", settings=TrainSettings(1, preset="3m"), base=tiny)
    recipe = json.loads((tmp_path / "model/confliflow.json").read_text())["training"]["recipe"]
    assert [recipe[name] for name in ("epochs", "batch_size", "learning_rate", "adapters")] == [
        1,
        32,
        1e-5,
        "se",
    ]
    with pytest.raises(ConfliflowError, match="Did you mean 'thesis'"):
        TrainSettings(preset="tesis")


def test_a_trained_model_goes_on_with_new_labels_and_keeps_the_old(model, tmp_path):
    rows = [row | {"what": ["robbed"] if row["id"] % 2 else []} for row in examples(40, 3)]
    settings = replace(QUICK, epochs=1, learning_rate=1e-7, lexicon=False)
    train(save(tmp_path / "more.csv", rows), tmp_path / "more", LABELS, settings, base=model)
    coder = Coder.load(tmp_path / "more")
    assert coder.design.components[0].labels == ("kidnapped", "murdered", "robbed")
    assert min(f1s(tmp_path / "more", tmp_path, ["where", "armed"])) > 0.85
    assert [
        row["trained_on"]
        for row in coder.code([examples(1, seed)[0]["text"] for seed in (0, 3, 4)])
    ] == [True, True, False]


def test_long_articles_are_learnt_from_their_last_window(tiny, tmp_path):
    def articles(count, seed):
        dice = random.Random(seed)
        return [
            row | {"text": "\n".join([" ".join(dice.sample(WORDS, 14)), row["text"]])}
            for row in examples(count, seed, 6)
        ]

    train(
        save(tmp_path / "l.csv", articles(160, 0)),
        tmp_path / "model",
        LabelSettings(("armed",)),
        replace(QUICK, epochs=10, lexicon=False),
        base=tiny,
    )
    coder, rows = Coder.load(tmp_path / "model"), articles(40, 1)
    assert coder.design.whole_texts
    coded = coder.code([row["text"] for row in rows])
    right = [row for row, gold in zip(coded, rows, strict=True) if row["armed"] == gold["armed"]]
    assert len(right) >= 36
    assert all("gunmen" in each["passage"] for row in right for each in row["armed_evidence"])


@pytest.mark.parametrize("opening_decides", [True, False])
def test_the_labels_decide_how_much_the_lead_counts(opening_decides, tiny, tmp_path):
    def articles(count, seed):
        """Either both crimes are named and the first is the label, or the last word is."""
        dice, rows = random.Random(seed), []
        for _ in range(count):
            first, last = dice.sample(["kidnapped", "murdered"], 2)
            last = last if opening_decides else dice.choice(["Cali", "Natal"])
            text = " ".join([first] * 5 + dice.choices(WORDS[:20], k=100) + [last] * 5)
            rows.append({"text": text, "what": first if opening_decides else last})
        return rows

    labels, settings = save(tmp_path / "l.csv", articles(160, 0)), replace(QUICK, epochs=1)
    train(labels, tmp_path / "model", settings=settings, base=tiny)
    coder, rows = Coder.load(tmp_path / "model"), articles(20, 1)
    assert coder.design.lead == (1 if opening_decides else 0)
    coded = coder.code([row["text"] for row in rows])
    assert [row["what"] for row in coded] == [row["what"] for row in rows]


def test_later_windows_count_for_less_but_can_still_decide():
    design = Design((), "none", length=100, whole_texts=True, lead=1.0)
    odds = torch.tensor([[3.0], [0.3], [0.3], [3.0], [0.001], [30.0]])
    pooled = design.pool(odds.log(), [2, 2, 2]).exp()  # the weights are 2/3 and 1/3
    assert pooled[:, 0].tolist() == pytest.approx([2.1, 1.2, 10.0], abs=1e-3)


def test_the_lexicon_has_no_say_about_text_unlike_its_own(model):
    coder = Coder.load(model)
    texts = coder.windows.passages(
        [examples(1, 5)[0]["text"], "The army said on Friday that it was over"]
    )
    assert coder.votes(texts)[0].trust[[0, -1], 0].tolist() == [pytest.approx(1, abs=0.3), 0]


@pytest.mark.parametrize("are_right", [True, False])
def test_propagated_rows_are_used_only_if_dev_says_that_they_help(are_right, tiny, tmp_path):
    gold = [row | {"label_origin": "gold"} for row in examples(16 if are_right else 100, 0)]
    spread = [
        row | {"label_origin": "propagated", "armed": int(row["armed"] == are_right)}
        for row in examples(300, 1)
    ]
    settings = replace(QUICK, epochs=40 if are_right else 12, lexicon=False)
    dev = save(tmp_path / "dev.csv", examples(80, 2))
    tally = train(
        save(tmp_path / "l.csv", gold + spread),
        tmp_path / "model",
        LabelSettings(("armed",)),
        settings,
        dev=dev,
        base=tiny,
    )
    assert tally.figures["propagated_rows"] == 300 * are_right
    assert tally.figures["dev_f1"] == max(
        tally.figures["dev_f1_gold_only"], tally.figures["dev_f1_with_propagated"]
    )


@pytest.mark.parametrize("kind", ["tfidf", "svm"])
def test_the_baselines_beat_chance(kind, tiny, tmp_path):
    gold = save(tmp_path / "gold.jsonl", examples(60, 1))
    baseline(
        save(tmp_path / "l.csv", examples(240, 0)),
        gold,
        tmp_path / "out.csv",
        LABELS,
        kind,
        base=tiny,
    )
    assert score(gold, tmp_path / "out.csv", ["where"])["where"]["f1"] > 0.8


def test_a_killed_prediction_resumes_without_coding_anything_twice(model, tmp_path):
    arguments = [
        "predict",
        model,
        save(tmp_path / "in.csv", examples(30, 1)),
        "-o",
        tmp_path / "out.csv",
    ]
    small = "import confliflow.coding.predict as p; p.CHARACTERS_AT_ONCE = 500"
    assert (
        command(*arguments, code=small + killed_before_renaming("out.csv.coded", 4)).returncode
        == -signal.SIGKILL
    )
    counted = (
        "\nplain = p.Coder.annotate; p.Coder.annotate = lambda *a: print(len(a[1])) or plain(*a)"
    )
    assert 0 < sum(map(int, command(*arguments, code=small + counted).stdout.split())) < 15
    predict(model, tmp_path / "in.csv", tmp_path / "whole.csv")
    assert [row["what"] for row in load(tmp_path / "out.csv")] == [
        row["what"] for row in load(tmp_path / "whole.csv")
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv", "whole.csv"]


def test_a_file_with_no_header_is_read_by_column_numbers(tiny, tmp_path):
    (tmp_path / "l.tsv").write_text(
        "".join(f"{prose(n, 20)}, a, b, c\t{n % 2}\t1\n" for n in range(30))
    )
    with pytest.raises(ConfliflowError, match="by number"):
        train(tmp_path / "l.tsv", tmp_path / "model", base=tiny)
    assert (
        train(
            tmp_path / "l.tsv",
            tmp_path / "model",
            LabelSettings(("2", "3"), "1"),
            TrainSettings(1),
            base=tiny,
        ).rows_in
        == 30
    )
    predict(tmp_path / "model", tmp_path / "l.tsv", tmp_path / "out.csv", text="1")
    assert score(tmp_path / "l.tsv", tmp_path / "out.csv", ["2", "3"])["2+3"]["rows"] == 30


def test_predict_gives_one_row_for_each_row_in_order(model, tmp_path):
    rows = [
        {"n": n, "nota": text}
        for n, text in enumerate(["Cali", None, *(prose(n, 10) for n in range(70))])
    ]
    tally = predict(model, save(tmp_path / "in.jsonl", rows), tmp_path / "out.parquet", text="nota")
    coded = load(tmp_path / "out.parquet")
    assert (tally.rows_out, [row["n"] for row in coded]) == (72, list(range(72)))
    assert list(coded[0]) == ["n", "nota", *COLUMNS]
    assert {name for name, cell in coded[1].items() if cell is not None} == {
        "n",
        "model_id",
        "trained_on",
    }


def test_no_rows_in_give_no_rows_out(model, tmp_path):
    (tmp_path / "in.csv").write_text("text\n")
    predict(model, tmp_path / "in.csv", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == [",".join(["text", *COLUMNS])]


def test_the_last_sentence_of_a_long_article_is_read(tiny, tmp_path):
    dice = random.Random(0)

    def sentence(*words):
        words = [*dice.choices(WORDS[:6], k=dice.randint(6, 10)), *words]
        return " ".join(dice.sample(words, len(words))) + "."

    rows = [
        {"text": sentence(*["kidnapped"] * (n % 2)), "what": ["kidnapping"] * (n % 2)}
        for n in range(200)
    ]
    train(
        save(tmp_path / "l.csv", rows),
        tmp_path / "model",
        settings=replace(QUICK, epochs=6, length=14),
        base=tiny,
    )
    calm, last = "\n".join(sentence() for _ in range(112)), sentence("kidnapped")
    row, without = Coder.load(tmp_path / "model").code([f"{calm}\n{last}", calm])
    assert (row["what"], without["what"]) == (["kidnapping"], [])
    (evidence,) = row["what_evidence"]
    assert evidence["passage"] == last == f"{calm}\n{last}"[evidence["start"] : evidence["end"]]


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


def test_composed_and_decomposed_accents_get_the_same_scores(model):
    text = examples(1, 7)[0]["text"] + " Bogotá, región."
    composed, decomposed = Coder.load(model).code([text, unicodedata.normalize("NFD", text)])
    assert composed["what_scores"] == pytest.approx(decomposed["what_scores"], abs=0.002)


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
        command(*arguments, code=killer + killed_before_renaming(".checkpoint", 9)).returncode
        == -signal.SIGKILL
    )
    assert "Resuming after step 9" in command(*arguments).stderr
    train(briefs, tmp_path / "whole", settings=TrainSettings(epochs=2), base=tiny)
    for name in ("model.safetensors", "heads.safetensors"):
        resumed, whole = (load_file(tmp_path / run / name) for run in ("resumed", "whole"))
        torch.testing.assert_close(resumed, whole, atol=0, rtol=0)
