import base64
import csv
import hashlib
import json

import pandas as pd
import pytest

from confliflow import ConfliflowError, events, panel, release
from confliflow.evaluation.trends import map_plot, trend_plot
from confliflow.event_settings import PanelSettings, ReleaseSettings
from confliflow.tables import read_table
from tests.kit import command, load, save

FORMULAS = ["=1+1", "+cmd", "-x", "@SUM(A1)"]
ROWS = [
    {
        "id": "a",
        "date": "2024-01-09",
        "text": "Mataron ayer a un juez en Medellín.",
        "what": ["homicide"],
        "who": [FORMULAS[0]],
        "where": "Colombia",
    },
    {
        "id": "b",
        "date": "2024-03-09",
        "text": "Secuestraron a un cura en Celaya.",
        "what": ["kidnapping"],
        "who": [FORMULAS[1]],
        "where": "Mexico",
    },
    {
        "id": "c",
        "date": "2024-03-19",
        "text": "Mataron a una maestra en Choloma.",
        "what": ["homicide"],
        "who": [FORMULAS[2]],
        "where": "Honduras",
    },
    {
        "id": "d",
        "date": "2024-03-29",
        "text": "Mataron a dos pescadores en Tumaco.",
        "what": ["homicide"],
        "who": [FORMULAS[3]],
        "where": "Colombia",
    },
]


def outputs(folder, rows, kind="csv", audit=None):
    coded = save(folder / "coded.jsonl", rows)
    parts = {name: folder / f"{name}.{kind}" for name in ("events", "panel", "totals")}
    events(coded, parts["events"])
    panel(coded, parts["panel"], PanelSettings(), totals=parts["totals"], audit=audit)
    return parts


def test_a_release_has_the_same_tables_in_each_format_and_no_article_text(tmp_path):
    out = tmp_path / "2024.1"
    release(out, **outputs(tmp_path, ROWS))
    stata = pd.read_stata(out / "events.dta")
    assert (
        list(stata["town"])
        == [row["town"] for row in load(out / "events.csv")]
        == ["Medellín", "Celaya", "Choloma", "Tumaco"]
    )
    assert list(stata["who"]) == [row["who"][0] for row in load(out / "events.parquet")] == FORMULAS
    counts = [row["count"] for row in load(out / "panel.parquet")]
    assert {None, 0, 1} == set(counts)
    assert [
        None if pd.isna(count) else count for count in pd.read_stata(out / "panel.dta")["count"]
    ] == counts
    assert "passage" not in stata
    assert not [path.name for path in out.iterdir() if b"a un juez" in path.read_bytes()]
    codebook = (out / "CODEBOOK.md").read_text()
    assert all(f"| {name} |" in codebook for name in stata)


def test_text_is_included_only_on_request(tmp_path):
    release(
        tmp_path / "full", ReleaseSettings(with_text=True), **outputs(tmp_path, ROWS, "parquet")
    )
    assert pd.read_stata(tmp_path / "full/events.dta")["passage"][0] == ROWS[0]["text"]


def test_cells_that_look_like_formulas_stay_text(tmp_path):
    release(tmp_path / "v1", **outputs(tmp_path, ROWS))
    with (tmp_path / "v1/events.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert [row["who"] for row in rows] == ["'" + formula for formula in FORMULAS]
    assert float(rows[0]["longitude"]) < 0


def test_checksums_cover_every_file_and_equal_inputs_give_equal_ones(tmp_path):
    for name, kind in (("one", "csv"), ("two", "parquet")):
        release(tmp_path / name, ReleaseSettings(version="1"), **outputs(tmp_path, ROWS, kind))
    sums = (tmp_path / "one/SHA256SUMS").read_text()
    files = [
        path
        for path in sorted((tmp_path / "one").iterdir())
        if path.name not in ("SHA256SUMS", "confliflow.json")
    ]
    assert sums.splitlines() == [
        f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}" for path in files
    ]
    assert sums == (tmp_path / "two/SHA256SUMS").read_text()


def test_the_command_finds_the_outputs_and_lists_the_changes(tmp_path):
    output, releases = tmp_path / "output", tmp_path / "releases"
    release(releases / "1", ReleaseSettings(with_text=True), **outputs(output, ROWS[:3]))
    outputs(output, [ROWS[0] | {"who": ["ELN"]}, *ROWS[2:]])
    save(
        output / "coverage.csv",
        [{"news_outlet": "Hoy", "date": "2024-01-09", "articles": 1, "status": "covered"}],
    )
    (output / "model").mkdir()
    (output / "model/confliflow.json").write_text(
        json.dumps(
            {
                "design": {
                    "components": [{"name": "what", "kind": "multi", "labels": ["homicide"]}]
                },
                "training": {"gold_rows": 77},
            }
        )
    )
    result = command(
        "release",
        output,
        "-o",
        releases / "2",
        "--title",
        "Violence: 2024",
        "--author",
        "A research group",
    )
    assert "1 added, 1 removed, 1 changed" in result.stderr
    changed = [
        row
        for row in load(releases / "2/changes.csv")
        if row["table"] == "events" and row["column"]
    ]
    assert [(row["column"], row["before"], row["after"]) for row in changed] == [
        ("who", '["=1+1"]', '["ELN"]')
    ]
    assert "| gold_rows | 77 |" in (releases / "2/MODEL_CARD.md").read_text()
    assert 'title: "Violence: 2024"' in (releases / "2/CITATION.cff").read_text()
    assert load(releases / "2/coverage.csv") == load(output / "coverage.csv")


def test_a_release_is_frozen(tmp_path):
    parts = outputs(tmp_path, ROWS)
    release(tmp_path / "v1", **parts)
    with pytest.raises(ConfliflowError, match="never overwritten"):
        release(tmp_path / "v1", **parts)
    save(tmp_path / "v1/events.parquet", [{"event_id": "x"}])
    with pytest.raises(ConfliflowError, match="changed after its release"):
        release(tmp_path / "v2", previous=tmp_path / "v1", **parts)
    with pytest.raises(ConfliflowError, match="no column 'event_id'"):
        release(tmp_path / "v2", events=tmp_path / "coded.jsonl")
    assert not (tmp_path / "v2").exists()


def test_no_events_can_be_released_too(tmp_path):
    release(tmp_path / "v1", **outputs(tmp_path, [ROWS[0] | {"what": []}]))
    assert (
        len(pd.read_stata(tmp_path / "v1/events.dta")) == len(load(tmp_path / "v1/panel.csv")) == 0
    )


def svg(address):
    return base64.b64decode(address.removeprefix("data:image/svg+xml;base64,")).decode()


def test_trends_show_gaps_and_show_intervals_only_after_an_audit(tmp_path):
    rows = [row | {"what": ["$a_$ <b>"]} for row in ROWS]
    raw = svg(trend_plot(read_table(outputs(tmp_path, rows)["totals"], ())))
    audit = save(tmp_path / "audit.csv", [{"id": "b", "what": "$a_$ <b>"}])
    corrected = svg(trend_plot(read_table(outputs(tmp_path, rows, audit=audit)["totals"], ())))
    assert "No coverage" in raw and "95% interval" not in raw
    assert "95% interval" in corrected and "$a_$ &lt;b&gt;" in corrected


def test_the_map_says_which_places_it_lacks(tmp_path):
    def drawn(rows):
        return map_plot(read_table(outputs(tmp_path, rows)["totals"], ()))

    picture = svg(drawn([*ROWS, ROWS[0] | {"id": "e", "where": "Zone 7"}]))
    assert "Colombia 2" in picture and "1 of 3 places are not on the map" in picture
    assert drawn([ROWS[0] | {"where": "Zone 7"}]) is None
