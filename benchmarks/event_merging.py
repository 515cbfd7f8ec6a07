"""Pair precision and recall of merging, on model-labelled real articles.

python benchmarks/event_merging.py CLEANED [--part tuning]

The tuning part is every story from June 2021 on whose first 300 characters have a word for a
killing, a shooting or a kidnapping. The report part is the other stories of July 2022 with a word
for an arrest, an attack or a death there, less those on Ukraine and on covid.
Each is labelled with the incident that its opening is about. A follow-up is a reaction, a trial
or an inquiry. A general piece, such as one on a law, is about no incident, but is merged too.
`events` is given one action label for all, so the labels tell it nothing.
An article's event is that of its first report.
"""

import argparse
import tempfile
from itertools import combinations
from pathlib import Path

import pyarrow as pa

from confliflow.coding.events.articles import read_articles
from confliflow.coding.events.merge import merge
from confliflow.coding.events.reports import find_reports
from confliflow.event_settings import EventSettings
from confliflow.tables import read_table, write_table

LABELS = Path(__file__).with_name("event_merging_model_labelled.csv")
SAMPLES = {
    "about an incident": ("first", "follow-up"),
    "first reports only": ("first",),
    "with general pieces": ("first", "follow-up", "general"),
}


def reports_of(corpus: str, ids: set[str]) -> list[list]:
    rows = [row for row in read_table(corpus).to_pylist() if row["id"] in ids]
    coded = [row | {"what": ["homicide, shooting or kidnapping"]} for row in rows]
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder) / "coded.parquet", pa.Table.from_pylist(coded))
        articles = list(read_articles(Path(folder) / "coded.parquet", EventSettings()))
    return list(map(find_reports, articles))


def pairs(groups: dict[str, object]) -> set[tuple[str, str]]:
    return {(a, b) for a, b in combinations(sorted(groups), 2) if groups[a] == groups[b]}


def measure(labels: list[dict], found: list[list]) -> dict[str, str]:
    merged = merge(report for reports in found for report in reports)
    number = {report.key: n for n, reports in enumerate(merged) for report in reports}
    event = {reports[0].about["id"]: number[reports[0].key] for reports in found}
    results = {}
    for name, kinds in SAMPLES.items():
        rows = [row for row in labels if row["kind"] in kinds]
        true = pairs({row["id"]: row["incident"] or row["id"] for row in rows})
        given = pairs({row["id"]: event[row["id"]] for row in rows})
        right = len(true & given)
        results[name] = (
            f"{len(rows)} articles; precision {right / max(len(given), 1):.3f} of {len(given)} "
            f"pairs, recall {right / len(true):.3f} of {len(true)}"
        )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--part", default="report")
    args = parser.parse_args()
    labels = [row for row in read_table(LABELS, ()).to_pylist() if row["part"] == args.part]
    found = reports_of(args.corpus, {row["id"] for row in labels})
    for name, result in measure(labels, found).items():
        print(f"{name}: {result}")


if __name__ == "__main__":
    main()
