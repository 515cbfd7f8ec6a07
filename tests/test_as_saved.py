"""Every kind of input, saved again as people, Windows and spreadsheets do."""

import csv
import json
from datetime import date

import openpyxl
import pytest

from confliflow import ConfliflowError, FilterSettings, LabelSettings, clean, panel
from confliflow.codebook import Codebook
from confliflow.gold import read_gold
from confliflow.labels import read_labels
from confliflow.preprocessing.keywords import Matcher, load_keywords
from confliflow.project import load_project
from confliflow.tagged.read import token_batches
from tests.kit import load, save

TABLES = {
    "articles": [
        ["text", "title", "date"],
        ["Exigieron 1,500 pesos a Peña; “o pagas”.", "Extorsión", date(2024, 3, 15)],
        ['A facção sequestrou "dois".', "São Paulo", date(2024, 4, 2)],
    ],
    "labels": [
        ["text", "who", "what", "armed"],
        ["Exigieron pesos, dijo Peña.", "cártel", "extorsión; robo", 1],
        ["Ganó el partido.", "", "[]", 0],
    ],
    "codebook": [
        ["component", "label", "aliases", "group"],
        ["what", "extorsión", "cobro de piso; vacuna", ""],
        ["what", "robo", "", "económico"],
    ],
    "audit": [["id", "what", "inclusion_probability"]]
    + [[n, "robo" if n % 3 else "extorsión", 0.5] for n in range(10)],
    "keywords": [["keyword"], ["levantón"], ["cobro de piso"], ["~ataque"], ["narco*"]],
    "conll": [
        ["word", "tag"],
        *(["Peña", "B-PER"], [",", "O"], ['"', "O"], [";", "O"], ["dijo", "O"]),
        [],
        *(["en", "O"], ["San", "B-LOC"], ["José", "I-LOC"], ["hoy", "O"], ["mismo", "O"]),
    ],
}


def articles(path):
    clean(path, path.with_name("out.jsonl"))
    return [row | {"origin": None} for row in load(path.with_name("out.jsonl"))]


def labels(path):
    rows = read_labels(path, LabelSettings(["who", "what", "armed"]))
    return rows.components, rows.table.select(["text", *rows.columns]).to_pylist()


def audit(path):
    coded = [
        {"id": n, "date": "2024-03-01", "where": "Cali", "what": ["robo", "extorsión"][n % 2]}
        for n in range(20)
    ]
    panel(save(path.with_name("coded.csv"), coded), path.with_name("out.csv"), audit=path)
    return load(path.with_name("out.csv"))


def keywords(path):
    matcher = Matcher(load_keywords(FilterSettings("none", path)))
    (hits,), _ = matcher.hits(["Levantones, cobro de piso, un ataque y una narcomanta"])
    assert len(hits) == 4
    return [(hit.name, hit.ambiguous) for hit in hits]


READERS = {
    "articles": articles,
    "labels": labels,
    "codebook": lambda path: Codebook.read(path).meanings,
    "audit": audit,
    "keywords": keywords,
    "conll": lambda path: read_gold(path, LabelSettings()).table.to_pylist(),
}


def as_csv(path, rows, encoding="utf-8", cell=lambda value: value, **dialect):
    with path.with_suffix(".csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows([map(cell, row) for row in rows])
    return path.with_suffix(".csv")


def as_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path.with_suffix(".xlsx"))
    return path.with_suffix(".xlsx")


def in_spanish(value):
    if isinstance(value, date):
        return f"{value:%d/%m/%Y}"
    return str(value).replace(".", ",") if isinstance(value, float) else value


def as_serial(value):
    return (value - date(1899, 12, 30)).days if isinstance(value, date) else value


def padded(rows):
    return [row + [""] * (6 - len(row)) for row in [*rows, [], []]]


def titled(rows):
    return [["Proyecto Norte, ronda 1"], [], *rows]


FORMS = {
    "Excel in Spanish": lambda path, rows: as_csv(path, rows, "cp1252", in_spanish, delimiter=";"),
    "byte-order mark": lambda path, rows: as_csv(path, rows, "utf-8-sig"),
    "UTF-16 with tabs": lambda path, rows: as_csv(path, rows, "utf-16", delimiter="\t"),
    "all quoted": lambda path, rows: as_csv(path, rows, quoting=csv.QUOTE_ALL),
    "dates as numbers": lambda path, rows: as_csv(path, rows, cell=as_serial),
    "upper-case header": lambda path, rows: as_csv(path, [map(str.upper, rows[0]), *rows[1:]]),
    "empty rows and cells": lambda path, rows: as_csv(path, padded([[], *rows]), delimiter=";"),
    "a title": lambda path, rows: as_csv(path, titled(rows)),
    "a workbook": as_workbook,
    "a workbook with a title": lambda path, rows: as_workbook(path, titled(rows)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("kind", TABLES)
def test_each_form_gives_the_clean_result(kind, form, tmp_path):
    read, rows = READERS[kind], TABLES[kind]
    assert read(FORMS[form](tmp_path / "saved", rows)) == read(as_csv(tmp_path / "plain", rows))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_a_project_file_from_notepad(encoding, tmp_path):
    typed = (
        'Title = "Bogotá"\r\n\r\nfiles = "a.csv"\r\n[Train]\r\nPreset = "Thesis"\r\nbatch-size = 8'
    )
    (tmp_path / "confliflow.toml").write_bytes(typed.encode(encoding))
    config = load_project(tmp_path).config
    assert (config.title, config.files) == ("Bogotá", ("a.csv",))
    assert (config.train.preset, config.train.batch_size) == ("thesis", 8)


def what(tmp_path, *cells):
    path = as_csv(tmp_path / "l", titled([["Texto", "what"], *enumerate(cells)]))
    return read_labels(path, LabelSettings()).table["what"].to_pylist()


@pytest.mark.parametrize(
    "both",
    [
        "robo; extorsión",
        "ROBO, Extorsion",
        "['robo' 'extorsión']",
        json.dumps({"choices": ["robo", "extorsión"]}),
    ],
    ids=["semicolon", "comma", "NumPy", "Label Studio"],
)
def test_two_labels_in_a_cell(both, tmp_path):
    cells = what(tmp_path, both, *["robo", "extorsión"] * 2)
    assert cells[:2] == [["extorsión", "robo"], ["robo"]]


def test_a_label_may_hold_a_comma(tmp_path):
    assert what(tmp_path, "armas, tráfico de", "robo") == ["armas, tráfico de", "robo"]


@pytest.mark.parametrize("stray", ["?", "#DIV/0!", 3])
def test_a_stray_value_below_zeros_and_ones_is_named(stray, tmp_path):
    with pytest.raises(ConfliflowError, match=r"row 5: 'what' holds .*, not 0 or 1"):
        what(tmp_path, 1, 0, 1, 1, stray)


def test_true_may_be_one_class_among_others(tmp_path):
    assert what(tmp_path, "True", "Fake", "True") == ["True", "Fake", "True"]


def test_a_title_above_conll_is_skipped_and_a_first_sentence_is_not(tmp_path):
    (tmp_path / "a.conll").write_text("Corpus del norte\n\nen O\nCali LOC\n")
    (tmp_path / "b.conll").write_text("Natal LOC\n\nen O\nCali LOC\n")
    assert [len(READERS["conll"](tmp_path / name)) for name in ("a.conll", "b.conll")] == [1, 2]


def test_a_table_saved_as_text_does_not_pass_for_one_article(tmp_path):
    path = as_csv(tmp_path / "a", TABLES["articles"], "utf-16", delimiter="\t")
    with pytest.raises(ConfliflowError, match="holds a table"):
        articles(path.rename(path.with_suffix(".txt")))


def test_portuguese_prose_is_not_taken_for_conll(tmp_path):
    text = "Houve tiros. O suspeito fugiu.\n\nA polícia chegou tarde. O caso segue aberto."
    (tmp_path / "a.txt").write_text(text)
    ((_, batch),) = token_batches(tmp_path / "a.txt", LabelSettings())
    assert batch["text"].to_pylist() == [text]
