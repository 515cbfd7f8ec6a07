"""What was added, removed and changed since the last release."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from confliflow.tables.columns import as_text

KEYS = ("event_id", "component", "place", "month", "week", "label")
SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("table", "key", "change", "column", "before", "after")]
)


def changes(name: str, before: pa.Table, after: pa.Table, hidden: tuple[str, ...]) -> pa.Table:
    """A row for each row that came or went, and for each cell that differs."""
    compared = [c for c in after.column_names if c in before.column_names and c not in hidden]
    old, new = _by_key(before), _by_key(after)

    def found() -> Iterator[dict[str, str | None]]:
        for key in sorted(old.keys() | new.keys()):
            about = {"table": name, "key": key}
            if key not in old or key not in new:
                yield {**about, "change": "added" if key in new else "removed"}
                continue
            for column in compared:
                was, now = old[key][column], new[key][column]
                if was != now:
                    cell = {"column": column, "before": as_text(was), "after": as_text(now)}
                    yield {**about, "change": "changed", **cell}

    return pa.Table.from_pylist(list(found()), SCHEMA)


def summary(found: pa.Table) -> dict[str, int]:
    """How many rows were added, removed and changed."""
    rows = found.group_by("change").aggregate([("key", "count_distinct")]).to_pylist()
    counts = {row["change"]: row["key_count_distinct"] for row in rows}
    return {change: counts.get(change, 0) for change in ("added", "removed", "changed")}


def _by_key(table: pa.Table) -> dict[str, dict[str, Any]]:
    keys = [name for name in KEYS if name in table.column_names]
    keys = keys[:1] if "event_id" in keys else keys
    return {" / ".join(str(row[key]) for key in keys): row for row in table.to_pylist()}
