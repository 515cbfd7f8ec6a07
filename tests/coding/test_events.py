import random

import pytest

from confliflow import ConfliflowError, events, train
from confliflow.demo.writer import LANGUAGES, crime_brief
from confliflow.event_settings import EventSettings
from confliflow.settings import TrainSettings
from tests.kit import command, load, prose, save

TWO_GANGS = "MS-13 extorsiona en Honduras. Barrio 18 asesina en El Salvador."
MASSACRE = [
    (
        "2024-03-01",
        "Hombres armados asesinaron anoche a siete personas en un bar de Celaya, Guanajuato.",
    ),
    (
        "2024-03-01",
        "Masacre en Celaya: un ataque a un bar dejó 7 muertos el jueves. La fiscalía investiga.",
    ),
    (
        "2024-03-02",
        "Sube a ocho el número de muertos por el ataque del jueves contra un bar en Celaya.",
    ),
    (
        "2024-03-01",
        "Gunmen killed seven people at a bar in the Mexican city of Celaya on Thursday.",
    ),
    ("2024-03-01", "Homens armados mataram sete pessoas ontem em um bar em Celaya, no México."),
]


def article(text, date="2024-03-01", what=("homicide",), **more):
    return {"text": text, "date": date, "what": list(what), **more}


def massacre():
    return [
        article(text, day, id=f"m{n}", news_outlet=f"outlet {n}")
        for n, (day, text) in enumerate(MASSACRE)
    ]


@pytest.fixture
def found(tmp_path):
    def run(rows, settings=EventSettings(), kind="jsonl", **more):
        events(
            save(tmp_path / f"coded.{kind}", rows), tmp_path / "events.parquet", settings, **more
        )
        return load(tmp_path / "events.parquet")

    return run


def triples(rows):
    return sorted((row["who"], row["what"], row["country"]) for row in rows)


def test_five_reports_of_one_massacre_are_one_event(found):
    (event,) = found(massacre())
    assert sorted(event["sources"]) == ["m0", "m1", "m2", "m3", "m4"]
    assert (event["n_sources"], len(event["outlets"])) == (5, 5)
    assert (event["date"], event["date_precision"], event["region"], event["town"]) == (
        "2024-02-29",
        "day",
        "MX-GUA",
        "Celaya",
    )


@pytest.mark.parametrize(
    "texts",
    [
        ("Asesinaron ayer a un hombre en Celaya.", "Asesinaron ayer a un hombre en Irapuato."),
        ("Asesinaron ayer a un hombre en Lomabrava.", "Asesinaron ayer a un hombre en Pozoclaro."),
        (
            "Asesinaron ayer a un hombre en Lomabrava, Sonora.",
            "Mataron ayer a un hombre en Pozoclaro, Sonora.",
        ),
        ("Asesinaron ayer a dos taxistas en Cali.", "Asesinaron ayer a cinco campesinos en Cali."),
        ("Asesinaron ayer a un taxista en Cali.", "Asesinaron el lunes a un taxista en Cali."),
        (
            "Asesinaron ayer al taxista Pedro Luna en Cali.",
            "La maestra Rosa Vega fue asesinada ayer en Cali.",
        ),
        (
            "Asesinaron ayer a un taxista en Cali.",
            "Una maestra fue asesinada ayer en su casa, en Cali.",
        ),
        ("A man was killed in Recife yesterday.", "Um homem foi assassinado ontem em Manaus."),
    ],
)
def test_different_killings_stay_apart(found, texts):
    assert [row["n_sources"] for row in found([article(text) for text in texts])] == [1, 1]


@pytest.mark.parametrize(
    "leads",
    [
        ("Ayer asesinaron a un hombre en Celaya.", "Un hombre fue asesinado ayer en Irapuato."),
        (
            "Los Primos Rojos asesinaron ayer a un hombre en Celaya.",
            "En Tijuana, Los Primos Rojos mataron ayer a un joven.",
        ),
        ("Ayer asesinaron a un hombre en Celaya.", "Un hombre fue asesinado el lunes en Celaya."),
        ("Ayer asesinaron a dos hombres en Celaya.", "Ayer asesinaron a nueve hombres en Celaya."),
    ],
)
def test_long_reports_that_share_all_but_their_facts_stay_apart(found, leads):
    assert [
        row["n_sources"] for row in found([article(f"{lead} {prose(1, 300)}") for lead in leads])
    ] == [1, 1]


def test_one_article_can_tell_two_killings(found):
    rows = found(
        [
            article(
                "Ayer asesinaron a un taxista en Celaya. El lunes mataron a un policía en Tijuana."
            )
        ]
    )
    assert [(row["date"], row["town"]) for row in rows] == [
        ("2024-02-26", "Tijuana"),
        ("2024-02-29", "Celaya"),
    ]
    assert rows[0]["passage"] == "El lunes mataron a un policía en Tijuana."


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize("text", [TWO_GANGS, TWO_GANGS.replace(". Barrio", " y Barrio")])
@pytest.mark.parametrize("has_evidence", [False, True])
def test_actor_action_and_place_are_paired_and_never_multiplied(found, kind, text, has_evidence):
    labels = {
        "who": ["Barrio 18", "MS-13"],
        "what": ["extortion", "homicide"],
        "where": ["El Salvador", "Honduras"],
    }
    evidence = {
        f"{name}_evidence": [
            {"label": label, "start": 0, "end": len(text), "passage": text} for label in given
        ]
        for name, given in labels.items()
        if has_evidence
    }
    rows = found([article(text) | labels | evidence], kind=kind)
    assert triples(rows) == [(["Barrio 18"], ["homicide"], "SV"), (["MS-13"], ["extortion"], "HN")]
    assert sorted(row["where"] for row in rows) == [["El Salvador"], ["Honduras"]]


def test_an_actor_of_another_sentence_is_not_given_the_deed(found):
    text = "Mataron a un juez en Cali. La policía llegó tarde. El ejército vigila la zona."
    assert triples(found([article(text, who=["police", "military"])])) == [([], ["homicide"], "CO")]


def test_labels_that_no_word_shows_are_not_paired_by_guess(found):
    row = article(
        TWO_GANGS, what=["A1", "B2"], who=["MS-13", "Barrio 18"], where=["Honduras", "El Salvador"]
    )
    assert triples(found([row])) == [([], ["A1", "B2"], None)]


def test_evidence_pairs_labels_that_no_word_shows(found):
    def evidence(first, second):
        return [
            {"label": first, "start": 0, "end": 29},
            {"label": second, "start": 30, "end": len(TWO_GANGS)},
        ]

    row = article(
        TWO_GANGS,
        what=["A1", "B2"],
        who=["G1", "G2"],
        what_evidence=evidence("A1", "B2"),
        who_evidence=evidence("G1", "G2"),
    )
    assert triples(found([row])) == [(["G1"], ["A1"], "HN"), (["G2"], ["B2"], "SV")]


def test_a_sentence_coder_pairs_labels_that_no_word_shows(tmp_path):
    from confliflow.coding.events.articles import read_articles
    from confliflow.coding.events.reports import find_reports

    path = save(tmp_path / "coded.jsonl", [article(TWO_GANGS, what=["A1", "B2"], who=["G1", "G2"])])
    (coded,) = read_articles(path, EventSettings())
    reports = find_reports(
        coded,
        lambda sentences: [{"A1", "G1"} if "Honduras" in s else {"B2", "G2"} for s in sentences],
    )
    assert [(r.who, r.what, r.location.country) for r in reports] == [
        (("G1",), ("A1",), "HN"),
        (("G2",), ("B2",), "SV"),
    ]


def test_a_saved_model_can_be_the_sentence_coder(found, tiny, tmp_path):
    sentences = TWO_GANGS.replace(". ", ".|").split("|")
    labels = [
        {"text": f"{sentences[n % 2]} {n}", "what": [["A1"], ["B2"]][n % 2]} for n in range(40)
    ]
    dev = save(
        tmp_path / "dev.jsonl",
        [{"text": "Honduras", "what": ["A1"]}, {"text": "El Salvador", "what": ["B2"]}],
    )
    train(
        save(tmp_path / "labels.jsonl", labels),
        tmp_path / "model",
        settings=TrainSettings(epochs=12, learning_rate=3e-3),
        dev=dev,
        base=tiny,
    )
    rows = found([article(TWO_GANGS, what=["A1", "B2"])], model=tmp_path / "model")
    assert triples(rows) == [([], ["A1"], "HN"), ([], ["B2"], "SV")]


def test_a_taggers_spans_fill_the_rows(found):
    text = "El ELN hostigó ayer a Santiago Mora en Tibú."
    marks = {"ELN": "ORG", "hostigó": "Conflict:Attack", "Santiago Mora": "PER", "Tibú": "GPE"}
    spans = [
        {"start": text.index(words), "end": text.index(words) + len(words), "label": label}
        for words, label in marks.items()
    ]
    (event,) = found(
        [{"text": text, "date": "2024-03-01", "spans": spans, "model_id": "m7"}], kind="csv"
    )
    assert (event["what"], event["trigger"], event["actors"]) == (
        ["Conflict:Attack"],
        "hostigó",
        ["ELN", "Santiago Mora"],
    )
    assert (event["region"], event["model_id"]) == ("CO-NSA", "m7")


def test_the_passage_is_the_sentence_that_tells_the_event(found):
    text = "El mercado abrió en Cali. " * 50 + "Ayer secuestraron a un juez en Tumaco."
    (event,) = found([article(text, what=["kidnapping"])])
    assert (
        event["passage"]
        == text[event["passage_start"] : event["passage_end"]]
        == "Ayer secuestraron a un juez en Tumaco."
    )
    assert event["town"] == "Tumaco"


def test_a_day_that_the_text_does_not_give_is_marked_as_such(found):
    rows = found(
        [article("Mataron a un juez en Cali."), article("Mataron a un cura en Lima.", None)]
    )
    assert [(row["date"], row["date_precision"], row["date_first"]) for row in rows] == [
        ("2024-03-01", "published", None),
        (None, None, None),
    ]


def briefs(count):
    dice = random.Random(3)
    made = (crime_brief(LANGUAGES[n % 3], dice) for n in range(count))
    return [
        {"id": f"b{n}", "text": b.text, "date": f"2024-03-{1 + n // 4:02}", **b.labels}
        for n, b in enumerate(made)
    ]


def ids_by_source(rows):
    return {source: row["event_id"] for row in rows for source in row["sources"]}


def test_synthetic_briefs_come_back_with_the_labels_they_were_written_from(found):
    rows = briefs(60)
    by_source = {row["sources"][0]: row for row in found(rows)}
    assert len(by_source) == len(rows)
    for row in rows:
        event = by_source[row["id"]]
        assert (event["who"], event["what"], event["where"]) == (
            row["who"],
            row["what"],
            row["where"],
        )
        assert (
            event["region"][:2]
            == {"Mexico": "MX", "Colombia": "CO", "Honduras": "HN", "Brazil": "BR"}[row["where"][0]]
        )


def test_ids_stay_as_the_corpus_grows_and_in_any_order(found):
    rows = massacre() + briefs(40)
    before = ids_by_source(found(rows[:2] + rows[5:25]))
    random.Random(0).shuffle(rows)
    assert before.items() <= ids_by_source(found(rows)).items()


def test_ids_stay_when_an_older_report_turns_up(tmp_path):
    out, late = (
        tmp_path / "events.csv",
        article("Un ataque a un bar en Celaya dejó siete muertos.", "2024-03-01", id="late"),
    )
    command("events", save(tmp_path / "coded.jsonl", [late]), "-o", out)
    (before,) = load(out)
    result = command("events", save(tmp_path / "coded.jsonl", [*massacre(), late]), "-o", out)
    (after,) = load(out)
    assert (after["event_id"], after["n_sources"]) == (before["event_id"], "6")
    assert "1 events from 6 reports" in result.stderr


def test_every_article_is_accounted_for(tmp_path):
    rows = [article("Mataron a un juez.", id="a")] * 2 + [
        article("Hubo fiesta.", what=[], id="b"),
        {"id": "c", "text": "Nada."},
    ]
    tally = events(save(tmp_path / "coded.jsonl", rows), tmp_path / "events.csv")
    assert (tally.rows_in, tally.rows_out, tally.rejected) == (
        4,
        1,
        {"repeated": 1, "no action": 1, "not coded": 1},
    )


def test_a_spreadsheet_of_the_users_own(tmp_path):
    path = tmp_path / "notas.csv"
    path.write_bytes(
        "Notas de marzo\n\nFecha;Texto;Homicidio;Secuestro\n13/03/2024;Ayer raptaron a un niño en Cúcuta.;0;1\n;;;\n".encode(
            "cp1252"
        )
    )
    events(path, tmp_path / "events.jsonl")
    assert [
        (row["date"], row["what"], row["region"]) for row in load(tmp_path / "events.jsonl")
    ] == [("2024-03-12", ["Secuestro"], "CO-NSA")]


def test_a_table_with_no_text_still_gives_events(found):
    rows = found(
        [
            {"id": n, "date": "2024-03-01", "who": "ELN", "what": "attack", "where": place}
            for n, place in enumerate(["Arauca", "Honduras"])
        ],
        kind="csv",
    )
    assert triples(rows) == [(["ELN"], ["attack"], "CO"), (["ELN"], ["attack"], "HN")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"text": "Hubo disparos.", "tema": "x"}, r"--what\)\. It has: text, tema"),
        (article("Hubo disparos.", "03/04/2024"), "--date-order"),
        (article("Hubo disparos.", what_evidence="x"), "row 1: 'x' is not a JSON list"),
        (
            article("Hubo disparos.", spans=[{"start": 5, "end": 99, "label": "PER"}]),
            "row 1: an offset lies outside",
        ),
    ],
)
def test_bad_input_names_the_cause(found, row, message):
    with pytest.raises(ConfliflowError, match=message):
        found([row])


def test_the_input_is_never_overwritten(tmp_path):
    path = save(tmp_path / "coded.csv", massacre())
    with pytest.raises(ConfliflowError, match="also an input"):
        events(path, path)
