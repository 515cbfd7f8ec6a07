from datetime import date

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from confliflow import ConfliflowError, draw_audit, panel
from confliflow.coding.panel.correction import Audited, Cells, correct
from confliflow.coding.panel.sample import stratified_sample
from confliflow.event_settings import ALL, PanelSettings
from confliflow.tables import write_table
from tests.kit import command, load, save

FLAG = PanelSettings("state", ("attack",))
ROWS = [
    {"id": "1", "date": "2024-01-05", "state": "Cauca", "what": ["homicide"], "attack": 1},
    {"id": "2", "date": "2024-01-31", "state": "Cauca", "what": [], "attack": 0},
    {"id": "3", "date": "2024-03-01", "state": "Cauca", "what": [], "attack": 0},
    {"id": "4", "date": "2024-03-09", "state": "Meta", "what": ["homicide", "threat"], "attack": 1},
]


@pytest.fixture
def counted(tmp_path):
    def run(rows=ROWS, settings=FLAG, audit=None, coverage=None, kind="jsonl"):
        coded = rows if not isinstance(rows, list) else save(tmp_path / f"coded.{kind}", rows)
        more = {
            name: save(tmp_path / f"{name}.csv", given)
            for name, given in (("audit", audit), ("coverage", coverage))
            if given
        }
        run.tally = panel(
            coded, tmp_path / "panel.parquet", settings, totals=tmp_path / "totals.parquet", **more
        )
        run.totals = {
            (row["place"], row[settings.period], row["label"]): row
            for row in load(tmp_path / "totals.parquet")
        }
        return {
            (row["place"], row[settings.period], row["label"]): row
            for row in load(tmp_path / "panel.parquet")
        }

    return run


def population(dice, rows, prevalence, recall=0.9, alarms=0.02):
    true = dice.random(rows) < prevalence
    return true, dice.random(rows) < np.where(true, recall, alarms)


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
def test_a_month_with_no_crawl_is_missing_and_a_quiet_one_is_zero(counted, kind):
    cells = counted(kind=kind)
    assert list(cells["Cauca", "2024-01", "attack"])[:8] == [
        "place",
        "month",
        "label",
        "articles",
        "count",
        "estimate",
        "low",
        "high",
    ]
    assert [(row["articles"], row["count"], row["status"]) for row in cells.values()] == [
        (2, 1, "covered"), (0, None, "missing"), (1, 0, "covered"), (0, None, "missing"), (0, None, "missing"), (1, 1, "covered"),
    ]  # fmt: skip
    assert {(row["estimate"], row["low"], row["high"]) for row in cells.values()} == {
        (None, None, None)
    }


def test_coverage_tells_an_outlet_that_was_down_from_one_with_nothing_to_say(counted):
    rows = [row | {"news_outlet": row["state"] + " Hoy"} for row in ROWS]
    days = [
        str(date.fromordinal(n))
        for n in range(date(2024, 1, 1).toordinal(), date(2024, 4, 1).toordinal())
    ]
    coverage = [
        {
            "news_outlet": outlet,
            "date": day,
            "status": "missing"
            if outlet == "Cauca Hoy" and "2024-02" < day < "2024-03-17"
            else "covered",
        }
        for outlet in ("Cauca Hoy", "Meta Hoy")
        for day in days
    ]
    cells = counted(rows, coverage=coverage)
    assert [(row["count"], row["status"], row["coverage"]) for row in cells.values()] == [
        (1, "covered", 1), (None, "missing", 0), (0, "partial", 0.484), (0, "covered", 1), (0, "covered", 1), (1, "covered", 1),
    ]  # fmt: skip


def test_lists_weeks_and_limits(counted):
    cells = counted(settings=PanelSettings("state", ("what",), "week", since=date(2024, 3, 1)))
    assert {key: row["count"] for key, row in cells.items() if row["count"]} == {
        ("Meta", "2024-W10", "homicide"): 1,
        ("Meta", "2024-W10", "threat"): 1,
    }
    assert counted.tally.rejected == {"outside the dates asked for": 2}


def test_a_spreadsheet_as_people_save_it(counted, tmp_path):
    path = tmp_path / "notas.csv"
    path.write_bytes(
        "Conteo\n\nFecha;STATE;Attack\n13/01/2024;Nariño ;VERDADERO\n;;\n02/01/2024;narino;FALSO\n45296;Nariño;1.0\n2024-01;Nariño;0\n2024;Nariño;1\n2024-01-02;;1\n2024-01-02;Nariño;\n".encode(
            "cp1252"
        )
    )
    (row,) = counted(path).values()
    assert (row["place"], row["month"], row["articles"], row["count"]) == (
        "Nariño",
        "2024-01",
        4,
        2,
    )
    assert counted.tally.rejected == {
        "not coded": 1,
        "no date that gives a month": 1,
        "no place": 1,
    }


@pytest.mark.parametrize("stray", ["n/a", "2"])
def test_a_stray_value_or_a_total_below_zeros_and_ones_is_named(counted, stray):
    with pytest.raises(ConfliflowError, match=f"row 5: 'attack' holds '{stray}', not 0 or 1"):
        counted(
            [row | {"attack": str(row["attack"])} for row in ROWS] + [ROWS[0] | {"attack": stray}]
        )


def test_a_row_with_two_places_counts_in_both_and_namibia_is_a_place(counted):
    assert {key[0] for key in counted([ROWS[0] | {"state": ["Cauca", "Meta"]}])} == {
        "Cauca",
        "Meta",
    }
    assert {
        key[0] for key in counted([ROWS[0] | {"state": code} for code in ("NA", "ZA")], kind="csv")
    } == {"NA", "ZA"}


@pytest.mark.parametrize("is_drawn", [False, True])
def test_rare_events_are_estimated_around_the_truth_and_not_at_three_times_it(
    counted, tmp_path, is_drawn
):
    dice = np.random.default_rng(0)
    true, flagged = population(dice, 40_000, 0.01)
    rows = np.arange(len(true))
    coded = tmp_path / "coded.parquet"
    write_table(
        coded,
        pa.table(
            {
                "id": rows,
                "date": np.array(["2024-01-09", "2024-02-09"])[rows % 2],
                "state": (rows // 10_000),
                "attack": flagged,
            }
        ),
    )
    if is_drawn:
        draw_audit(coded, tmp_path / "drawn.csv", 2000, ["attack"])
        audit = [
            row | {"attack": int(true[int(row["id"])])} for row in load(tmp_path / "drawn.csv")
        ]
    else:
        audit = [
            {"id": int(row), "attack": int(true[row])}
            for row in dice.choice(rows, 2000, replace=False)
        ]
    cells = counted(coded, audit=audit)
    total = counted.totals[ALL, ALL, "attack"]
    assert total["count"] > 2.6 * true.sum()
    assert total["low"] <= true.sum() <= total["high"] < 1.8 * true.sum()
    assert sum(row["estimate"] for row in cells.values()) == pytest.approx(
        total["estimate"], abs=0.01
    )
    truths = [
        true[(rows // 10_000 == place) & (rows % 2 == month)].sum()
        for place in range(4)
        for month in range(2)
    ]
    assert (
        sum(
            row["low"] <= truth <= row["high"] < row["count"]
            for row, truth in zip(cells.values(), truths, strict=True)
        )
        >= 7
    )


def test_the_total_is_the_design_based_estimate(counted):
    """Of 100 flagged rows, the audit confirms a weighted 3/4; of 100 others, it finds none."""
    rows = [
        {"id": n, "date": "2024-01-01", "state": f"s{n % 3}", "attack": int(n < 100)}
        for n in range(200)
    ]
    audit = [
        {"id": 0, "attack": 1, "Inclusion probability": "0,0625"},
        {"id": 1, "attack": 0, "Inclusion probability": "0,16666666667"},
    ]
    counted(rows, audit=[*audit, {"id": 150, "attack": 0, "Inclusion probability": "1%"}])
    assert counted.totals[ALL, ALL, "attack"]["estimate"] == pytest.approx(
        1 + 98 * 15 / 20, abs=0.01
    )


def test_an_audit_of_every_row_gives_the_truth_exactly(counted):
    audit = [
        {"id": row["id"], "true_what": label}
        for row, label in zip(ROWS, ["none", "Threat", "riot; threat", "homicide"], strict=True)
    ]
    cells = counted(settings=PanelSettings("state", ("what",)), audit=audit)
    assert all(row["low"] == row["estimate"] == row["high"] for row in cells.values())
    assert {key for key, row in cells.items() if row["estimate"]} == {
        ("Cauca", "2024-01", "threat"), ("Cauca", "2024-03", "threat"), ("Cauca", "2024-03", "riot"), ("Meta", "2024-03", "homicide"),
    }  # fmt: skip
    assert cells["Cauca", "2024-02", "threat"]["estimate"] is None


@pytest.mark.parametrize(
    ("prevalence", "alarms"),
    [
        ([0.01] * 4, [0.02] * 4),
        ([0.005, 0.02, 0.05, 0.2], [0.02] * 4),
        ([0.05] * 4, [0.01, 0.01, 0.05, 0.1]),
    ],
)
def test_intervals_cover_the_truth(prevalence, alarms):
    dice = np.random.default_rng(1)
    cell = np.repeat(np.arange(12), 1000)
    covered = []
    for _ in range(50):
        true, flagged = population(
            dice, len(cell), np.array(prevalence)[cell // 3], alarms=np.array(alarms)[cell // 3]
        )
        picks, chances = stratified_sample(flagged.astype(int), 800, dice)
        cells = Cells(*np.divmod(np.arange(12), 3), np.bincount(cell), np.bincount(cell[flagged]))
        found = correct(
            cells,
            Audited(cell[picks], flagged[picks], true[picks], 1 / chances - 1),
            (4, 3),
            300,
            dice,
        )
        truth = np.bincount(cell // 3, true)
        covered += list((found.places[:, 1] <= truth) & (truth <= found.places[:, 2]))
        assert (found.cells[:, 2] < 1.6 * 1000 * max(prevalence) + 90).all()
    assert np.mean(covered) >= 0.9


@given(st.lists(st.integers(0, 4), min_size=1, max_size=60), st.integers(1, 70))
def test_a_sample_has_its_size_and_valid_chances(strata, size):
    picks, chances = stratified_sample(np.array(strata), size, np.random.default_rng(0))
    assert len(set(picks)) == len(picks) == min(size, len(strata))
    assert ((chances > 0) & (chances <= 1)).all()


def test_rows_are_drawn_as_often_as_their_recorded_chances_say():
    dice, strata = np.random.default_rng(0), np.array([0] * 40 + [1] * 8 + [2])
    drawn = np.zeros(len(strata))
    for _ in range(2000):
        picks, chances = stratified_sample(strata, 12, dice)
        drawn[picks] += 1 / chances
    assert np.sqrt(np.mean((drawn / 2000 - 1) ** 2)) < 0.06  # chance alone gives 0.045


def test_a_drawn_audit_hides_the_answers_and_leaves_out_training_rows(counted, tmp_path):
    rows = [
        {k: v for k, v in row.items() if k != "id"}
        | {"text": f"nota {row['id']}", "what_scores": 0.9, "trained_on": row["id"] == "1"}
        for row in ROWS
    ]
    tally = draw_audit(save(tmp_path / "coded.csv", rows), tmp_path / "drawn.csv", 9)
    drawn = sorted(load(tmp_path / "drawn.csv"), key=lambda row: row["text"])
    assert tally.rejected == {"trained on": 1}
    assert drawn[0] == {
        "coded_row": "2",
        "date": "2024-01-31",
        "text": "nota 2",
        "what": None,
        "inclusion_probability": "1.0",
    }
    counted(rows, PanelSettings("state", ("what",)), [row | {"what": "homicide"} for row in drawn])
    assert counted.totals[ALL, ALL, "homicide"]["estimate"] == 4


@pytest.mark.parametrize(
    ("audit", "message"),
    [
        ([{"id": "2", "attack": 0}, {"id": "1", "attack": 1}], "row 2 .*trained on this row"),
        ([{"id": "2", "attack": 1, "picked_for": "uncertainty"}], "picked for its uncertainty"),
        ([{"id": "2", "attack": 1, "Picked for": "diversity"}], "picked for its diversity"),
        ([{"id": "2", "attack": 1, "label_origin": "propagated"}], "was propagated"),
        ([{"id": "9", "attack": 1}], "row 1: the id '9' is not in"),
        (
            [{"id": "2", "attack": 1}, {"id": "2.0", "attack": 0}],
            "row 2: the id '2' is there twice",
        ),
        ([{"id": "2", "attack": None}], "is blank. Fill in"),
        (
            [{"id": "2", "attack": None}, {"id": "4", "attack": 1}],
            "blank in row 1 and never says 0",
        ),
        ([{"id": "2", "attack": "perhaps"}], "must hold 0 or 1"),
        (
            [{"id": "2", "attack": 1, "inclusion_probability": 0}],
            "row 1: 'inclusion_probability' is '0'",
        ),
        ([{"id": "2", "notes": "", "coder": "b"}], "no column 'attack'"),
    ],
)
def test_an_unsound_audit_is_refused(counted, tmp_path, audit, message):
    with pytest.raises(ConfliflowError, match=message):
        counted([row | {"trained_on": row["id"] == "1"} for row in ROWS], audit=audit)
    assert not (tmp_path / "panel.parquet").exists()


def test_the_true_labels_may_have_any_name_beside_a_copy_of_the_models(counted, caplog):
    rows = [{"id": n, "date": "2024-01-01", "state": "Meta", "attack": n % 2} for n in range(120)]
    audit = [row | {"checked": 0} for row in rows]
    counted(rows, audit=audit)
    assert "agrees with the model in every row" in caplog.text
    assert (
        counted(rows, PanelSettings("state", ("attack",), truth="Checked"), audit)[
            "Meta", "2024-01", "attack"
        ]["high"]
        == 0
    )


def test_uncertain_rows_are_refused_even_when_unmarked(counted):
    scores = np.random.default_rng(0).beta(0.3, 0.6, 2000)
    rows = [
        {
            "id": n,
            "date": "2024-01-01",
            "state": "Meta",
            "attack": int(s >= 0.5),
            "attack_scores": s,
        }
        for n, s in enumerate(scores)
    ]
    assert (
        counted(rows, audit=[{"id": n, "attack": n % 2} for n in range(150)])[
            "Meta", "2024-01", "attack"
        ]["audited"]
        == 150
    )
    with pytest.raises(ConfliflowError, match="seem picked for their uncertainty"):
        counted(
            rows,
            audit=[
                {"id": int(n), "attack": int(n % 2)} for n in np.argsort(abs(scores - 0.5))[:150]
            ],
        )


def test_the_command_says_what_it_assumes_and_never_loads_torch(tmp_path):
    coded, audit = (
        save(tmp_path / "coded.csv", ROWS),
        save(tmp_path / "audit.csv", [{"id": "1", "attack": 1}, {"id": "2", "attack": 0}]),
    )
    no_torch = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules))"
    result = command(
        "panel",
        coded,
        "--place",
        "state",
        "--count",
        "attack",
        "--audit",
        audit,
        "-o",
        tmp_path / "panel.csv",
        code=no_torch,
    )
    assert (result.returncode, result.stdout) == (0, "False\n")
    assert "taken to be a simple random sample" in result.stderr
    assert load(tmp_path / "panel.csv")[0]["estimate"] == "1.0"
