from confliflow.demo.writer import labelled_briefs
from confliflow.finetuning.diagnosis import diagnose
from confliflow.settings import LabelSettings
from tests.kit import save


def test_a_wrong_label_is_found_and_more_labels_are_seen_to_pay(tmp_path):
    rows = [row | {"id": n} for n, row in enumerate(labelled_briefs(400))]
    truth = rows[7]["who"]
    rows[7]["who"] = next(row["who"] for row in rows if row["who"] != truth)
    found = diagnose(
        save(tmp_path / "train.jsonl", rows[:320]),
        save(tmp_path / "dev.jsonl", rows[320:]),
        LabelSettings(("who",)),
    )
    assert [(row["id"], row["side"], row["likelier"]) for row in found["suspects"]] == [
        ("7", "train", truth)
    ]
    first, *_, last = found["learning_curve"]
    assert (first["labels"], last["labels"]) == (40, 320) and first["f1"] < last["f1"]
