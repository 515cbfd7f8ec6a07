import json
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from confliflow import ConfliflowError, draft_codebook, sample
from confliflow.components import Component
from confliflow.demo.writer import labelled_briefs
from confliflow.finetuning.picking import diverse, doubt_of, next_round, uncertain
from confliflow.labels import read_labels
from confliflow.settings import LabelSettings, SampleSettings
from tests.kit import load, prose, save

EXAMPLE = Path(__file__).parents[2] / "examples/crime-codebook.csv"
TEN = SampleSettings(size=10)


def test_diverse_picks_reach_every_cluster():
    centres = np.repeat(np.eye(5) * 10, [200, 20, 5, 5, 2], axis=0)
    picks = diverse(centres + np.random.default_rng(0).normal(size=centres.shape) / 10, 5, 0)
    assert sorted(centres[picks].argmax(1)) == [0, 1, 2, 3, 4]


def test_uncertain_picks_are_among_the_most_doubtful():
    scores = np.linspace(0, 1, 101)[:, None]
    doubt = doubt_of(Component("armed", "flags", ("armed",)), scores)
    assert all(abs(scores[uncertain(scores, doubt, 4, 0), 0] - 0.5) <= 0.101)


def test_each_half_of_a_round_has_rows_that_doubt_did_not_choose():
    doubt = np.linspace(0, 1, 20_000)
    picks, is_random = next_round(doubt[:, None], doubt, 400, 0)
    assert len(set(picks)) == 400 and is_random.reshape(2, -1).sum(1).tolist() == [30, 30]
    assert doubt[picks[~is_random]].min() > 0.9
    assert doubt[picks[is_random]].mean() == pytest.approx(0.5, abs=0.1)


def test_a_sample_has_one_row_for_each_unlabelled_story(tiny, briefs, tmp_path):
    texts = [prose(n, 30) for n in range(12)]
    rows = [
        {"text": t}
        for t in (*texts, *(t + " Fin." for t in texts), *(r["text"] for r in load(briefs)))
    ]
    tally = sample(
        save(tmp_path / "corpus.csv", rows),
        tmp_path / "next.csv",
        settings=SampleSettings(20),
        labels=briefs,
        base=tiny,
    )
    picked = load(tmp_path / "next.csv")
    assert sorted(row["text"] for row in picked) == sorted(texts)
    assert Counter(row["picked_for"] for row in picked) == {"uncertainty": 10, "random": 2}
    assert {row["who"] for row in picked} == {None}
    assert (tally.rows_in, tally.rejected["already labelled"]) == (len(rows), 120)


def test_a_spreadsheet_is_filled_and_read_back(tiny, tmp_path):
    import openpyxl

    corpus = save(tmp_path / "corpus.csv", [{"text": "=1+1 " + prose(n, 20)} for n in range(30)])
    sample(corpus, tmp_path / "next.xlsx", LabelSettings(("what",)), TEN, base=tiny)
    book = openpyxl.load_workbook(tmp_path / "next.xlsx")
    assert [cell.value for cell in book.active[1]] == ["text", "picked_for", "what"]
    assert book.active["A2"].data_type == "s"
    book.active["C2"], book.active["C3"] = "Secuestro; extorsion", "[]"
    book.save(tmp_path / "next.xlsx")
    labels = read_labels(tmp_path / "next.xlsx", LabelSettings(codebook=EXAMPLE))
    assert labels.table["what"].to_pylist()[:3] == [["Economic Related Crimes"], [], None]
    with pytest.raises(ConfliflowError, match="may hold a coder's work"):
        sample(corpus, tmp_path / "next.xlsx", base=tiny)


def test_label_studio_tasks_are_answered_and_read_back(tiny, tmp_path):
    corpus = save(tmp_path / "corpus.csv", [{"text": prose(n, 20)} for n in range(30)])
    sample(corpus, tmp_path / "tasks.json", LabelSettings(codebook=EXAMPLE), TEN, base=tiny)
    question = ElementTree.parse(tmp_path / "tasks.xml").find("Choices")
    assert (question.get("name"), len(question)) == ("what", 16)
    tasks = json.loads((tmp_path / "tasks.json").read_text())
    answer = {
        "from_name": "what",
        "type": "choices",
        "value": {"choices": ["Corruption", "Homicides"]},
    }
    tasks[0]["annotations"] = [{"result": [answer], "completed_by": 1}]
    tasks[1]["annotations"] = [{"result": []}]
    tasks[2]["annotations"] = [{"result": [], "was_cancelled": True}]
    (tmp_path / "export.json").write_text(json.dumps(tasks))
    labels = read_labels(tmp_path / "export.json", LabelSettings())
    assert labels.table["what"].to_pylist()[:4] == [["Corruption", "Homicides"], [], None, None]
    assert labels.texts == [task["data"]["text"] for task in tasks]


def test_a_label_outside_the_codebook_is_refused_with_the_nearest(tmp_path):
    labels = save(
        tmp_path / "labels.csv",
        [{"text": "a", "what": "Corruption"}, {"text": "b", "what": "Kidnaping"}],
    )
    with pytest.raises(
        ConfliflowError, match=r"row 2: 'Kidnaping' is no label.*Did you mean 'Kidnapping'"
    ):
        read_labels(labels, LabelSettings(codebook=EXAMPLE))


def test_a_codebook_that_fits_no_column_is_refused(briefs):
    with pytest.raises(ConfliflowError, match="has no component 'who'"):
        read_labels(briefs, LabelSettings(("who",), codebook=EXAMPLE))


def test_a_spelling_cannot_mean_two_labels(briefs, tmp_path):
    (tmp_path / "book.csv").write_text(
        "Component;Label;Aliases\nwhat;Murder;killing\nwhat;Massacre;Killing\n"
    )
    with pytest.raises(ConfliflowError, match="row 2: 'Killing' means both"):
        read_labels(briefs, LabelSettings(codebook=tmp_path / "book.csv"))


def test_rare_labels_are_grouped_by_their_texts(tiny, tmp_path):
    rows = [{"text": row["text"], "what": "common"} for row in labelled_briefs(20)]
    for label, word in {"a": "agua", "b": "agua", "c": "plaza", "d": "plaza"}.items():
        rows += [{"text": f"{word} " * (9 + n), "what": label} for n in range(3)]
    labels = save(tmp_path / "labels.csv", rows)
    draft_codebook(labels, tmp_path / "book.csv", rare=5, base=tiny)
    (component,) = read_labels(labels, LabelSettings(codebook=tmp_path / "book.csv")).components
    assert component.labels == ("a / b", "c / d", "common")
