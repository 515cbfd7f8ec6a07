import json

import pytest

from confliflow import ConfliflowError
from confliflow.settings import LabelSettings
from confliflow.tables import write_table
from confliflow.tagged.read import has_token_labels, read_sentences
from confliflow.tagged.write import sentence_table

TOKENS = ["Ataque", "en", "San", "Pedro", "#"]
BIO = ["B-Conflict:Attack", "O", "B-LOC", "I-LOC", "O"]
IOBES = ["S-Conflict:Attack", "O", "B-LOC", "E-LOC", "O"]
EXPECTED = [("Ataque", "Conflict:Attack"), ("San Pedro", "LOC")]


def marked(path, settings=LabelSettings()):
    assert has_token_labels(path, settings)
    rows = read_sentences(path, settings)
    return [row and [(row.text[a:b], label) for a, b, label in row.spans] for row in rows]


def conll(form, tags=BIO):
    lines = [
        form.format(n=n, word=w, tag=t)
        for n, (w, t) in enumerate(zip(TOKENS, tags, strict=True), 1)
    ]
    return "\n".join([*lines, "", "", *lines])


def task(text, *values):
    result = [{"from_name": "label", "type": "labels", "value": value} for value in values]
    return {"data": {"text": text}, "annotations": [{"result": result}]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.conll", conll("{word} {tag}")),
        ("a.txt", "-DOCSTART- -X- O O\n\n" + conll("{word} NN B-NP {tag}", IOBES)),
        ("a.conllu", "# sent_id = 1\n" + conll("{n}\t{word}\t{tag}\t_")),
        ("a.tsv", "Sentence #\tWord\tPos\tTag\n" + conll("Sentence 1\t{word}\tNN\t{tag}")),
        (
            "a.train",
            "\ufeff"
            + conll("{word}\t{tag}", [t.replace("-", "_") for t in BIO]).replace("\n", "\r\n"),
        ),
        ("a.bio", conll("{word} {tag}", ["Conflict:Attack", "O", "LOC", "LOC", "O"])),
        ("a.json", (json.dumps({"tokens": TOKENS, "labels": BIO}) + "\n") * 2),
        ("b.jsonl", (json.dumps({"text": " ".join(TOKENS), "tags": BIO}) + "\n") * 2),
        ("a.csv", "Tokens;Tags\n" + f'"{TOKENS}";"{IOBES}"\n' * 2),
        (
            "doccano.jsonl",
            (
                json.dumps(
                    {
                        "text": "Ataque en San Pedro",
                        "label": [[9, 19, "LOC"], [0, 6, "Conflict:Attack"]],
                    }
                )
                + "\n"
            )
            * 2,
        ),
    ],
)
def test_every_form_gives_the_same_spans(tmp_path, name, content):
    (tmp_path / name).write_bytes(content.encode())
    assert marked(tmp_path / name) == [EXPECTED] * 2
    write_table(
        tmp_path / "again.csv", sentence_table(read_sentences(tmp_path / name, LabelSettings()))
    )
    assert marked(tmp_path / "again.csv") == [EXPECTED] * 2


def test_conll_columns_can_be_picked_by_number(tmp_path):
    (tmp_path / "a.conll").write_text(conll("x {word} {tag} O"))
    assert marked(tmp_path / "a.conll", LabelSettings(("3",), "2")) == [EXPECTED] * 2


def test_label_studio_offsets_are_read_in_utf16_or_in_characters(tmp_path):
    text = "🚨 Ataque en Cali"
    tasks = [
        task(text, {"start": 13, "end": 17, "labels": ["LOC"]}),
        task(text, {"start": 12, "end": 16, "text": "Cali", "labels": ["LOC"]}),
        task(text),
        {"data": {"text": text}, "annotations": []},
    ]
    (tmp_path / "export.json").write_text(json.dumps(tasks, indent=1))
    assert marked(tmp_path / "export.json") == [[("Cali", "LOC")], [("Cali", "LOC")], [], None]


@pytest.mark.parametrize("text", ["Un ex-FARC habló", "Un exFARC habló"])
def test_a_span_inside_a_word_is_kept(tmp_path, text):
    start = text.index("FARC")
    (tmp_path / "a.jsonl").write_text(
        json.dumps(
            {
                "text": text,
                "entities": [{"start_offset": start, "end_offset": start + 4, "label": "ORG"}],
            }
        )
    )
    (row,) = read_sentences(tmp_path / "a.jsonl", LabelSettings())
    assert (start, start + 4) in row.words()


def test_ace_offsets_skip_the_markup(tmp_path):
    folder = tmp_path / "English"
    folder.mkdir()
    (folder / "doc.sgm").write_text("<DOC>\n<TEXT>\nA &amp; B rebels attacked.\n</TEXT>\n</DOC>\n")
    (folder / "doc.apf.xml").write_text(
        '<?xml version="1.0"?><!DOCTYPE source_file SYSTEM "apf.v5.1.1.dtd"><source_file><document>'
        '<entity TYPE="PER"><entity_mention><head><charseq START="12" END="17">rebels</charseq></head></entity_mention></entity>'
        '<event TYPE="Conflict" SUBTYPE="Attack"><event_mention><anchor><charseq START="19" END="26">attacked</charseq></anchor></event_mention></event>'
        "</document></source_file>"
    )
    assert marked(tmp_path) == [[("attacked", "Conflict:Attack")]]
    assert marked(folder / "doc.sgm", LabelSettings(("entities",))) == [[("rebels", "PER")]]
    assert read_sentences(tmp_path, LabelSettings())[0].language == "en"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"tokens": ["a", "b"], "tags": ["O"]}, "2 tokens, but 1 tags"),
        ({"tokens": ["a"], "tags": ["X-PER"]}, "the tag 'X-PER' is of no known scheme"),
        ({"tokens": ["a"], "tags": ["PER-B"]}, "the tag 'PER-B' is of no known scheme"),
        ({"tokens": ["a"], "tags": [3]}, "the tag '3' is of no known scheme"),
        (
            {"text": "San Pedro", "label": [[0, 9, "LOC"], [4, 9, "PER"]]},
            "the spans 'San Pedro' and 'Pedro' overlap",
        ),
        ({"text": "Cali", "label": [[2, 9, "LOC"]]}, "the span from 2 to 9 marks nothing"),
    ],
)
def test_bad_rows_are_named(tmp_path, row, message):
    good = (
        {"tokens": ["a"], "tags": ["O"]}
        if "tokens" in row
        else {"text": "a", "label": [[0, 1, "X"]]}
    )
    (tmp_path / "bad.jsonl").write_text(f"{json.dumps(good)}\n{json.dumps(row)}")
    with pytest.raises(ConfliflowError, match=f"bad.jsonl, row 2: {message}"):
        read_sentences(tmp_path / "bad.jsonl", LabelSettings())


def test_a_ragged_conll_line_is_named(tmp_path):
    (tmp_path / "a.conll").write_text("Ataque O\nen\nCali B-LOC\n")
    with pytest.raises(ConfliflowError, match="line 2: 1 columns"):
        read_sentences(tmp_path / "a.conll", LabelSettings())


def test_document_labels_are_not_taken_for_token_labels(briefs, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "Ataque", "tags": ["O", "crime"], "labels": ["a"]}')
    assert not has_token_labels(briefs)
    assert not has_token_labels(tmp_path / "a.jsonl")
