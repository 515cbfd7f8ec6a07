from confliflow.evaluation.drift import drift
from tests.kit import prose, save


def measured(folder, ending, later_labels, later=60):
    rows = [
        {"story": str(n), "text": prose(n), "what": ["homicide"] if n % 2 else []}
        for n in range(60)
    ]
    known = save(folder / "known.parquet", [{"story": row["story"]} for row in rows])
    rows += [
        {"story": str(n), "text": prose(n) + ending, "what": later_labels(n)}
        for n in range(60, 60 + later)
    ]
    return drift(save(folder / "coded.parquet", rows * 2), known, ["what"], folder).figures


def test_more_of_the_same_is_no_drift(tmp_path):
    found = measured(tmp_path, "", lambda n: ["homicide"] if n % 2 else [])
    assert (found["earlier"], found["later"]) == (60, 60)
    assert not found["vocabulary"]["moved"] and not found["labels"][0]["moved"]


def test_new_words_and_a_changed_label_rate_are_named(tmp_path):
    found = measured(tmp_path, " Huachicol.", lambda n: ["homicide"])
    assert found["vocabulary"]["moved"] and found["vocabulary"]["rising"][0] == "huachicol"
    assert found["labels"] == [
        {"label": "what: homicide", "earlier": 0.5, "later": 1, "moved": True}
    ]


def test_a_few_new_stories_give_no_figures(tmp_path):
    assert measured(tmp_path, "", lambda n: [], later=3) == {"earlier": 60, "later": 3}
