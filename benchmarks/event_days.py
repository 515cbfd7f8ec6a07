"""How often the day of an event is read rightly, on model-labelled sentences of real news.

python benchmarks/event_days.py CLEANED [--part tuning]

Each label gives the days of the event that a sentence reports, or none. A day, a month or a year
must be met exactly. For a stretch such as "from January to March", the answer must overlap it.
"""

import argparse
from collections import Counter
from datetime import date
from pathlib import Path

from confliflow.coding.events.days import find_day
from confliflow.coding.events.lexicon import first_action
from confliflow.tables import read_table

LABELS = Path(__file__).with_name("event_days_model_labelled.csv")


def is_right(when, label: str | None) -> bool:
    if not (when and label):
        return not (when or label)
    if ".." not in label:
        return str(when) == label and (when.precision == "day") == (len(label) == 10)
    first, last = map(date.fromisoformat, label.split(".."))
    return when.first <= last and first <= when.last


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--part", default="report")
    args = parser.parse_args()
    articles = {row["id"]: row for row in read_table(args.corpus).to_pylist()}
    right, total = Counter(), Counter()
    for row in read_table(LABELS, ()).to_pylist():
        if row["part"] != args.part:
            continue
        article, label = articles[row["id"]], row["when"]
        sentence = article["text"][int(row["start"]) : int(row["end"])]
        when = find_day(sentence, date.fromisoformat(article["date"]), first_action(sentence))
        kind = {0: "none", 4: "year", 7: "month", 10: "day"}.get(len(label or ""), "stretch")
        total.update((kind, "all"))
        if is_right(when, label):
            right.update((kind, "all"))
        elif args.part == "tuning":
            print(f"{article['date']}: {when} for {label}: {sentence}")
    for kind, rows in total.most_common():
        print(f"{kind}: {right[kind]} of {rows} right")


if __name__ == "__main__":
    main()
