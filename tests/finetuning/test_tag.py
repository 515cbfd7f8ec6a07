import json
import shutil
import unicodedata

import numpy as np
import pytest
from transformers import AutoTokenizer

from confliflow import ConfliflowError, Tagger, align, predict, score, train
from confliflow.finetuning.align import translate
from confliflow.modeling.encoder import load_network
from confliflow.settings import TrainSettings
from confliflow.word_vectors import WordVectors
from tests.kit import WORDS, load, prose, save, tagged_rows

QUICK = {"epochs": 8, "learning_rate": 3e-3}


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return save(tmp_path_factory.mktemp("tagged") / "train.jsonl", tagged_rows(200))


@pytest.fixture(scope="module")
def tagger(tiny, labels):
    train(labels, labels.with_name("model"), settings=TrainSettings(**QUICK), base=tiny)
    return labels.with_name("model")


def f1_on_new_rows(model, folder):
    lines = (
        "".join(f"{w} {t}\n" for w, t in zip(row["tokens"], row["tags"], strict=True))
        for row in tagged_rows(40, 1)
    )
    (folder / "test.conll").write_text("\n".join(lines))
    predict(model, folder / "test.conll", folder / "out.csv")
    return score(folder / "test.conll", folder / "out.csv", strict=True)["tags"]["f1"]


def test_a_crf_learns_on_any_encoder(any_encoder, labels, tmp_path):
    train(labels, tmp_path / "model", settings=TrainSettings(**QUICK), base=any_encoder)
    assert f1_on_new_rows(tmp_path / "model", tmp_path) > 0.9


@pytest.mark.parametrize(
    "settings", [{"tagger": "softmax", **QUICK}, {"tagger": "bilstm", "epochs": 3}]
)
def test_the_other_taggers_learn_too(settings, tiny, labels, tmp_path):
    train(labels, tmp_path / "model", settings=TrainSettings(**settings), base=tiny)
    assert f1_on_new_rows(tmp_path / "model", tmp_path) > 0.9


def test_the_bilstm_keeps_given_vectors_for_words_that_training_never_saw(labels, tmp_path):
    words = [*WORDS, "secuestraron", "kidnapped"]
    matrix = np.random.default_rng(0).normal(size=(len(words), 8)).astype(np.float32)
    matrix[-2] = matrix[-1]
    WordVectors(words, matrix).write(tmp_path / "joint.vec")
    train(
        labels,
        tmp_path / "model",
        settings=TrainSettings(1, tagger="bilstm", vectors=(tmp_path / "joint.vec",)),
    )
    kept = Tagger.load(tmp_path / "model").reader.words.weight
    assert kept.shape == (len(words) + 1, 8)
    assert kept[-1].tolist() == kept[-2].tolist()


def test_frozen_layers_stay_as_they_were(tiny, labels, tmp_path):
    train(labels, tmp_path / "model", settings=TrainSettings(1, frozen_layers=1), base=tiny)
    before, after = (load_network(model).state_dict() for model in (tiny, tmp_path / "model"))
    changed = {
        name.rpartition("layer.")[2][0] for name in before if not before[name].equal(after[name])
    }
    assert changed == {"1"}


def test_a_sentence_of_700_words_gets_700_tags(tagger, tmp_path):
    tokens = [*prose(1, 700).replace(".", "").split()[:697], "\u200d", "en", "Cali"]
    predict(tagger, save(tmp_path / "in.jsonl", [{"tokens": tokens}]), tmp_path / "out.jsonl")
    (row,) = load(tmp_path / "out.jsonl")
    assert (len(row["tags"]), row["tags"][-1]) == (700, "B-LOC")
    assert row["text"][row["spans"][-1]["start"] :] == "Cali"


def test_raw_text_gives_spans_with_exact_offsets(tagger):
    text = unicodedata.normalize(
        "NFD", f"🚨 {prose(1, 400)}\n  Región:  kidnapped en San  Salvador, 袭击 هجوم."
    )
    row, blank, missing = Tagger.load(tagger).code([text, " ", None])
    assert [(span["text"], span["label"]) for span in row["spans"] if span["label"] == "LOC"][
        -1
    ] == ("San  Salvador", "LOC")
    assert all(text[span["start"] : span["end"]] == span["text"] for span in row["spans"])
    assert blank["spans"] is missing["spans"] is None


def test_a_span_does_not_run_into_the_next_paragraph(tagger):
    text = "agua calle campo casa kidnapped en San{}Salvador noche mesa"
    joined, parted = Tagger.load(tagger).code([text.format(" "), text.format("\n")])
    assert joined["spans"][-1]["text"] == "San Salvador"
    assert [span["text"] for span in parted["spans"][-2:]] == ["San", "Salvador"]


def test_an_uncased_model_gives_a_span_as_it_was_written(tiny, tmp_path):
    uncased = AutoTokenizer.from_pretrained(tiny, do_lower_case=True, strip_accents=True)
    assert uncased.tokenize("Peña") == uncased.tokenize("pena")
    uncased.save_pretrained(shutil.copytree(tiny, tmp_path / "uncased"))
    rows = [
        row | {"tokens": [token.replace("Natal", "Peña") for token in row["tokens"]]}
        for row in tagged_rows(120)
    ]
    settings = TrainSettings(epochs=6, learning_rate=2e-3)
    train(
        save(tmp_path / "l.jsonl", rows),
        tmp_path / "m",
        settings=settings,
        base=tmp_path / "uncased",
    )
    (row,) = Tagger.load(tmp_path / "m").code(
        ["agua calle campo casa kidnapped en Peña noche mesa"]
    )
    assert row["spans"][-1]["text"] == "Peña"


def test_articles_come_as_text_files_or_untidy_sheets(tagger, tmp_path):
    text = "agua calle campo casa kidnapped en Cali noche mesa"
    (tmp_path / "a.txt").write_text(text)
    (tmp_path / "b.csv").write_text(f"Notas\n\nn;Texto\n1;{text}\n")
    predict(tagger, [tmp_path / "a.txt", tmp_path / "b.csv"], tmp_path / "out.jsonl")
    found = [[span["text"] for span in row["spans"]] for row in load(tmp_path / "out.jsonl")]
    assert found == [["kidnapped", "Cali"]] * 2


def test_a_tagger_goes_on_learning_new_types(tagger, tmp_path):
    rows = [
        row
        | {
            "tags": [
                "B-WATER" if w == "agua" else t
                for w, t in zip(row["tokens"], row["tags"], strict=True)
            ]
        }
        for row in tagged_rows(60, 2)
    ]
    train(
        save(tmp_path / "more.jsonl", rows),
        tmp_path / "model",
        settings=TrainSettings(1, learning_rate=1e-6),
        base=tagger,
    )
    assert Tagger.load(tmp_path / "model").types[-1] == "WATER"
    assert f1_on_new_rows(tmp_path / "model", tmp_path) > 0.9


@pytest.mark.parametrize(
    ("scheme", "rows"), [("zero-shot", 30), ("monolingual", 30), ("targeted", 60), ("joint", 90)]
)
def test_a_scheme_picks_the_languages_of_training_and_of_dev(scheme, rows, tiny, tmp_path):
    labels = save(tmp_path / "labels.jsonl", tagged_rows(90))
    settings = TrainSettings(1, scheme=scheme, target_language="pt")
    tally = train(labels, tmp_path / "model", settings=settings, base=tiny)
    assert tally.rows_out + tally.figures["dev_rows"] == rows
    assert json.loads((tmp_path / "model/confliflow.json").read_text())["training"][
        "languages"
    ] == list(settings.languages)


def test_a_scheme_needs_its_language(tiny, labels, tmp_path):
    with pytest.raises(ConfliflowError, match="no row in the language 'ar'"):
        train(
            labels,
            tmp_path / "model",
            settings=TrainSettings(scheme="zero-shot", source_language="ar"),
            base=tiny,
        )


@pytest.mark.parametrize("dictionary", [None, "{ours} {theirs}", "{theirs} @ {ours}"])
def test_alignment_recovers_a_noisy_rotation(dictionary, tmp_path):
    random = np.random.default_rng(0)
    theirs = random.normal(size=(1000, 32))
    ours = (theirs + 0.45 * random.normal(size=theirs.shape)) @ np.linalg.qr(
        random.normal(size=(32, 32))
    )[0]
    names = {
        side: [f"{side if dictionary or n >= 40 else 'both'}{n}" for n in range(1000)]
        for side in ("es", "en")
    }
    WordVectors(names["es"], ours).write(tmp_path / "es.vec")
    WordVectors(names["en"], theirs).write(tmp_path / "en.vec")
    (tmp_path / "pairs.txt").write_text(
        "\n".join((dictionary or "").format(ours=f"es{n}", theirs=f"en{n}") for n in range(40))
    )
    align(
        tmp_path / "es.vec",
        tmp_path / "en.vec",
        tmp_path / "out.vec",
        dictionary=dictionary and tmp_path / "pairs.txt",
    )
    rotated, target = (WordVectors.read([tmp_path / name]).matrix for name in ("out.vec", "en.vec"))
    found = translate(
        *(side / np.linalg.norm(side, axis=1, keepdims=True) for side in (rotated, target))
    )
    assert np.mean(found[40:] == np.arange(40, 1000)) > 0.95
