"""How often the country and the region of an event are right, on the `Details` of `awsd`.

python benchmarks/event_places.py security_incidents.csv [--part tuning]

`events` sees the text alone: no outlet, no place label. Rows with an even id were used for tuning.
A region is scored where the gazetteer knows the database's own name for it.
"""

import argparse
import tempfile
from pathlib import Path

import pyarrow as pa

from confliflow.coding.events.events import events
from confliflow.places.gazetteer import named
from confliflow.tables import read_table, write_table
from confliflow.words import key_of


def true_region(row: dict) -> str | None:
    codes = {
        place.region
        for place in named(key_of(row["Region"] or ""))
        if place.kind == "region" and place.country == row["Country Code"]
    }
    return codes.pop() if len(codes) == 1 else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("incidents")
    parser.add_argument("--part", default="report")
    args = parser.parse_args()
    rows = {
        row["Incident ID"]: row
        for row in read_table(args.incidents, ["Details"]).to_pylist()
        if int(row["Incident ID"]) % 2 == (args.part == "report") and row["Country Code"]
    }
    # A label of its own keeps each row from being merged with another.
    coded = [{"id": n, "text": row["Details"], "what": f"row{n}"} for n, row in rows.items()]
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder) / "coded.parquet", pa.Table.from_pylist(coded))
        events(Path(folder) / "coded.parquet", Path(folder) / "events.parquet")
        found = read_table(Path(folder) / "events.parquet", ()).to_pylist()
    pairs = [(event, rows[source]) for event in found for source in event["sources"]]
    for level, truth in (("country", lambda row: row["Country Code"]), ("region", true_region)):
        given = [(event, row) for event, row in pairs if event[level]]
        scored = [(event, row) for event, row in given if truth(row)]
        wrong = [(event, row) for event, row in scored if event[level] != truth(row)]
        print(
            f"{level}: given for {len(given)} of {len(rows)} rows ({len(given) / len(rows):.1%}); "
            f"right in {len(scored) - len(wrong)} of {len(scored)} ({1 - len(wrong) / len(scored):.1%})"
        )
        if args.part == "tuning":
            print("; ".join(f"{e['place']} {e[level]} for {truth(row)}" for e, row in wrong))


if __name__ == "__main__":
    main()
