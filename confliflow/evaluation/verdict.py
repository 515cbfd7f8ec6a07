"""Where a model should not be trusted, in plain words."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

# A label or group is called weak under this F1, and unproven with fewer test rows than this.
WEAK_F1 = 0.5
MIN_SUPPORT = 5
MIN_GROUP_ROWS = 20
WIDE_INTERVAL = 0.15
NAMES_SHOWN = 6


def label_rows(tested: Mapping[str, Any], coded: Counter[str]) -> list[dict[str, Any]]:
    rows = []
    for label in sorted(tested.keys() | coded.keys(), key=lambda name: (-coded[name], name)):
        scores = tested.get(label, {"precision": None, "recall": None, "f1": None, "support": 0})
        is_proven = scores["support"] >= MIN_SUPPORT
        doubt = "weak" * (scores["f1"] < WEAK_F1) if is_proven else "unproven"
        rows.append({"label": label, "articles": coded[label], "doubt": doubt, **scores})
    return rows


def cautions(
    evaluation: Mapping[str, Any],
    labels: Mapping[str, list[dict[str, Any]]],
    languages: Counter[str],
) -> Iterator[str]:
    """`languages` counts the articles of the corpus."""
    overall = list(evaluation["components"].values())[-1]["model"]
    low, high = overall["f1_interval"] or (0, 1)
    if high - low > WIDE_INTERVAL:
        yield f"The test is small, so the true F1 may lie anywhere from {low:.2f} to {high:.2f}."
    for component, rows in labels.items():
        if weak := [row["label"] for row in rows if row["doubt"] == "weak"]:
            yield f"In {component}, these labels score an F1 under {WEAK_F1}: {_listed(weak)}."
    rare = [
        row["label"] for rows in labels.values() for row in rows if row["support"] < MIN_SUPPORT
    ]
    if rare:
        yield f"Too few test rows to judge these labels: {_listed(rare)}."
    for grouping, groups in evaluation["groups"].items():
        for name, own in groups.items():
            if own["rows"] >= MIN_GROUP_ROWS and (own["f1"] or 0) < low - WIDE_INTERVAL / 2:
                yield f"For the {grouping} {name}, F1 is only {own['f1'] or 0:.2f}."
    tested = evaluation["groups"]["language"]
    for code, count in languages.most_common():
        rows = tested.get(code, {}).get("rows", 0)
        if tested and rows < MIN_GROUP_ROWS and count >= 0.05 * languages.total():
            share = count / languages.total()
            yield f"{share:.0%} of the corpus is in {code!r}, which has {rows} test rows."


def would_more_labels_pay(curve: list[dict[str, Any]]) -> str:
    if len(curve) < 2:
        return ""
    gain, (before, now) = curve[-1]["f1"] - curve[-2]["f1"], (c["labels"] for c in curve[-2:])
    advice = "More labels are likely to pay" if gain >= 0.02 else "More labels would add little"
    return f"{advice}: from {before:,} to {now:,} labels, F1 on dev moved by {gain:+.2f}."


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + more
