"""What the report says of the corpus. Only the columns that it counts are read."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

KEYWORDS_SHOWN = 12


def by_outlet_and_month(corpus: Path) -> Counter[tuple[str, str]]:
    table = pq.read_table(corpus, columns=["news_outlet", "date"]).drop_null()
    months = pa.table([table[0], pc.utf8_slice_codeunits(table[1], 0, 7)], ["outlet", "month"])
    counts = months.group_by(["outlet", "month"]).aggregate([([], "count_all")]).to_pylist()
    return Counter({(row["outlet"], row["month"]): row["count_all"] for row in counts})


def rows_with(files: Sequence[Path], name: str, reason: str | None = None) -> Counter[str]:
    """For each value in a column of names, lists or spans, the number of rows that hold it."""
    counts: Counter[str] = Counter()
    for path in files:
        if name not in pq.read_schema(path).names:
            continue
        only = [("reason", "=", reason)] if reason and pq.read_metadata(path).num_rows else None
        cells = pq.read_table(path, columns=[name], filters=only)[0].combine_chunks()
        if pa.types.is_list(cells.type):
            values, rows = cells.flatten(), pc.list_parent_indices(cells)
            values = values.field("label") if pa.types.is_struct(values.type) else values
            cells = (
                pa.table([values, rows], ["value", "row"])
                .group_by(["value", "row"])
                .aggregate([])[0]
            )
        found = pc.value_counts(cells.cast(pa.string()).drop_null()).to_pylist()
        counts.update({each["values"]: each["counts"] for each in found})
    return counts


def deciding_keywords(corpus: Path, dropped: Sequence[Path]) -> dict[str, list[tuple[str, int]]]:
    kept = rows_with([corpus], "relevant_hits")
    against = rows_with(dropped, "irrelevant_hits", "too many irrelevant keywords")
    return {
        "kept": kept.most_common(KEYWORDS_SHOWN),
        "dropped": against.most_common(KEYWORDS_SHOWN),
    }
