import unicodedata

import pytest

from confliflow import ConfliflowError, filter_relevant, tune_filter
from confliflow.preprocessing.keywords import Matcher, load_keywords
from confliflow.settings import FilterSettings
from tests.kit import load, prose, save


def hits(*texts, **settings):
    found, _ = Matcher(load_keywords(FilterSettings(**settings))).hits(texts)
    return [hit.name for text in found for hit in text if hit.relevant]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("La alarma del armario", []),
        ("El último día", []),
        ("ATAQUE ARMADO", ["ataque armado"]),
        ("ataques armados", ["ataque armado"]),
        ("extorsion", ["extorsión"]),
        (unicodedata.normalize("NFD", "¡Extorsión!"), ["extorsión"]),
        ("las secuestraron con armas", ["secuestrar", "arma"]),
        ("facções e prisões", ["facção", "prisão"]),
        ("kidnapped by gangs", ["kidnap", "gang"]),
        ("un ataque al corazón", []),
    ],
)
def test_whole_words_in_any_form(text, expected):
    assert hits(text) == expected


def test_a_phrase_does_not_run_from_one_text_into_the_next():
    assert hits("el ataque", "armado") == ["ataque", "armado"]


def test_own_words_prefixes_and_patterns(tmp_path):
    (tmp_path / "mine.txt").write_bytes(
        "# mías\r\nlevantón\r\nnarco*\r\n/AK-?\\d+/\r\n".encode("cp1252")
    )
    found = hits(
        "Dos levantones, una narcomanta y un ak-47", keywords="none", relevant=tmp_path / "mine.txt"
    )
    assert found == ["levantón", "narco*", "/AK-?\\d+/"]
    (tmp_path / "mine.txt").write_text("arma\n/(a/")
    with pytest.raises(ConfliflowError, match=r"line 2: .* not a valid regular expression"):
        hits("", relevant=tmp_path / "mine.txt")


def test_each_decision_shows_its_hits_and_reason(tmp_path):
    texts = [
        "sicarios dispararon contra miembros del cártel",
        "El ataque superó a la defensa: un disparo, otro disparo y un último ataque antes del gol.",
        "Un robo de balón del delantero acabó en gol en el estadio.",
        None,
    ]
    source = save(tmp_path / "in.csv", [{"n": n, "nota": text} for n, text in enumerate(texts)])
    tally = filter_relevant(
        source, tmp_path / "out.jsonl", rejects=tmp_path / "no.jsonl", text="nota"
    )
    assert [row["relevant_hits"] for row in load(tmp_path / "out.jsonl")] == [
        ["sicario", "disparar", "cártel"]
    ]
    reasons = ["too few relevant keywords", "too many irrelevant keywords", "no text"]
    assert [row["reason"] for row in load(tmp_path / "no.jsonl")] == reasons
    assert (tally.rows_in, tally.rows_out, set(tally.rejected)) == (4, 1, set(reasons))


def test_the_thesis_lists_can_be_chosen():
    assert hits("El senado y los sicarios", keywords="thesis") == ["senado"]


def test_thresholds_are_tuned_on_a_sample(tmp_path):
    rows = [{"text": prose(n, 600) + " homicidio" * n, "relevant": int(n >= 5)} for n in range(9)]
    best = tune_filter(save(tmp_path / "sample.csv", rows))
    assert (best.settings.min_relevant, best.kept, best.dropped) == (5, 1, 1)
