"""Token labels and predicted spans as columns."""

from collections.abc import Sequence

import pyarrow as pa

from confliflow.tagged.sentence import Range, Sentence, to_characters
from confliflow.tagged.tags import Span, bio

SPANS = pa.list_(
    pa.struct({"start": pa.int64(), "end": pa.int64(), "label": pa.string(), "text": pa.string()})
)


def sentence_table(rows: Sequence[Sentence]) -> pa.Table:
    """A table that `read_sentences` reads back as it was."""
    table = {"text": [row.text for row in rows], "language": [row.language for row in rows]}
    if all(row.tags is not None for row in rows):
        tokens = [[row.text[a:b] for a, b in row.tokens or ()] for row in rows]
        return pa.table(table | {"tokens": tokens, "tags": [list(row.tags or ()) for row in rows]})
    return pa.table(table | {"spans": pa.array([_cells(row, row.spans) for row in rows], SPANS)})


def span_columns(
    batch: pa.Table,
    rows: Sequence[Sentence],
    units: Sequence[Sequence[Range]],
    found: Sequence[Sequence[Span]],
) -> dict[str, pa.Array]:
    """`spans`, null where a text is blank; and `tags`, if the rows came tokenised.

    The spans in `found` count each row's `units`: its tokens, or else its words.
    """
    spans = [
        _cells(row, to_characters(own, places)) if places else None
        for row, places, own in zip(rows, units, found, strict=True)
    ]
    columns = {"spans": pa.array(spans, SPANS)}
    if "tokens" in batch.column_names:
        tags = [
            bio(own, len(row.tokens)) if row.tokens else None if row.text else []
            for row, own in zip(rows, found, strict=True)
        ]
        columns["tags"] = pa.array(tags, pa.list_(pa.string()))
    return columns


def _cells(row: Sentence, spans: Sequence[Span]) -> list[dict[str, object]]:
    return [span._asdict() | {"text": row.text[span.start : span.end]} for span in spans]
