import unicodedata

import pandas as pd
import pytest

from confliflow import ConfliflowError, clean
from confliflow.settings import CleanSettings
from tests.kit import load, prose, save

BRIEF = (
    "Un grupo armado asesinó a {toll} personas la noche del lunes en un bar de {town}, informó la "
    "fiscalía. Los agresores huyeron en dos camionetas y hasta ahora no hay detenidos. Los peritos "
    "recogieron casquillos en el lugar y los cuerpos fueron llevados al servicio forense."
)


@pytest.fixture
def cleaned(tmp_path):
    def run(rows, **settings):
        rows = [{"text": row} if isinstance(row, str) else row for row in rows]
        tally = clean(
            save(tmp_path / "in.jsonl", rows),
            tmp_path / "out.parquet",
            CleanSettings(**settings),
            rejects=tmp_path / "rejects.jsonl",
        )
        kept = load(tmp_path / "out.parquet")
        assert len(rows) == tally.rows_in == len(kept) + len(load(tmp_path / "rejects.jsonl"))
        return kept

    return run


def test_empty_rows_and_exact_copies_are_rejected_with_a_reason(cleaned, tmp_path):
    kept = cleaned(["Hubo  disparos.\r\n\r\n", " \xa0", "Hubo\u200b disparos."])
    assert [row["text"] for row in kept] == ["Hubo disparos."]
    assert [row["reason"] for row in load(tmp_path / "rejects.jsonl")] == ["no text", "exact copy"]


def test_spellings_of_one_text_get_one_id(cleaned):
    spellings = ["Bogotá", unicodedata.normalize("NFD", "Bogotá"), "BogotÃ¡", "Bogot&aacute;"]
    assert len({(row["id"], row["text"]) for text in spellings for row in cleaned([text])}) == 1


def test_a_syndicated_story_keeps_every_outlets_row(cleaned):
    text = prose(1, 200)
    texts = [text, text, f"Agencias. {text[:-150].replace('pueblo', 'poblado')}", prose(2, 200)]
    kept = cleaned([{"text": text, "news_outlet": str(n)} for n, text in enumerate(texts)])
    assert [row["story"] == kept[0]["story"] for row in kept] == [True, True, True, False]


def test_briefs_from_one_template_are_different_stories(cleaned):
    facts = [("tres", "Celaya"), ("cinco", "Uruapan"), ("tres", "San Luis"), ("tres", "Celaya")]
    texts = [BRIEF.format(toll=toll, town=town) for toll, town in facts]
    stories = [
        row["story"] for row in cleaned([*texts[:3], texts[3].replace("huyeron", "escaparon")])
    ]
    assert len(set(stories[:3])) == 3
    assert stories[3] == stories[0]


def test_new_rows_join_the_stories_of_a_cleaned_table(cleaned, tmp_path):
    old = cleaned([{"text": prose(1), "story": "mine"}, {"text": prose(2), "story": None}])
    grown = cleaned([*old, prose(2) + " Fin.", prose(1) + " Fin.", prose(3)])
    assert grown[:2] == old
    assert [row["story"] for row in grown[2:4]] == [old[1]["story"], "mine"]


def test_an_outlets_boilerplate_goes_and_its_datelines_stay(cleaned):
    pitch = "Suscríbete a nuestro boletín y recibe las notas en tu correo"
    rows = [{"news_outlet": "a", "text": f"Ciudad Juárez\n{prose(n)}\n{pitch}"} for n in range(8)]
    kept = cleaned([*rows, {"news_outlet": "b", "text": f"{prose(9)}\n{pitch}"}])
    assert kept[0]["text"] == f"Ciudad Juárez\n{prose(0)}"
    assert kept[-1]["text"].endswith(pitch)


def test_many_copies_of_one_article_are_not_its_boilerplate(cleaned):
    texts = [f"{prose(1)}\n{prose(2)}\nVersión {n}" for n in range(12)]
    assert [row["text"] for row in cleaned(texts)] == texts


def test_usual_column_names_are_understood_and_others_pass_through(cleaned):
    (row,) = cleaned(
        [
            {
                "Link": "https://www.a.test/1",
                "article": prose(1),
                "time": "Publicado el 03/04/2022 a las 9h15",
                "mine": 7,
            }
        ]
    )
    assert (row["news_outlet"], row["date"], row["language"], row["mine"]) == (
        "a.test",
        "2022-04-03",
        "es",
        7,
    )
    assert row["origin"].endswith("in.jsonl")


def test_the_order_of_day_and_month_is_proven_given_or_asked_for(cleaned):
    def dates(*written, **settings):
        return [
            r["date"] for r in cleaned([{"text": prose(d), "date": d} for d in written], **settings)
        ]

    assert dates("03/04/2024", "03/14/2024") == ["2024-03-04", "2024-03-14"]
    assert dates("45355") == ["2024-03-04"]
    assert dates("03/04/2024", date_order="day-first") == ["2024-04-03"]
    with pytest.raises(ConfliflowError, match="'03/04/2024' can be read day first or month first"):
        dates("03/04/2024")


def test_an_impossible_date_is_null_and_still_on_record(cleaned):
    (row,) = cleaned([{"text": "Hubo disparos.", "date": "2160-07-07"}])
    assert (row["date"], row["date_source"]) == (None, "not a possible date: 2160-07-07")


def test_a_folder_of_text_multiun_and_tmx(tmp_path):
    folder = tmp_path / "held"
    folder.mkdir()
    (folder / "a.txt").write_bytes("Extorsión en Cúcuta".encode("cp1252"))
    (folder / "b.xml").write_text(
        '<DOC id="S/1" date="2004/03/15"><text><body><p><s>Uno.</s><s>Dos.</s></p><p><s>Tres.</s></p></body></text></DOC>'
    )
    (folder / "c.tmx").write_text(
        '<tmx><body><tu><tuv lang="EN-GB"><seg>Arms</seg></tuv>'
        '<tuv xml:lang="ES-ES"><seg>Las <ph>{b}</ph>armas</seg></tuv></tu></body></tmx>',
        "utf-16",
    )
    clean(folder, tmp_path / "out.csv")
    rows = load(tmp_path / "out.csv")
    assert [row["text"] for row in rows] == ["Extorsión en Cúcuta", "Uno. Dos.\nTres.", "Las armas"]
    assert rows[1]["date"] == "2004-03-15"


def test_a_table_in_memory_is_not_taken_for_a_list_of_files(tmp_path):
    with pytest.raises(ConfliflowError, match="Save the table first"):
        clean(pd.DataFrame({"text": [BRIEF]}), tmp_path / "out.parquet")
