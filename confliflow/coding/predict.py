"""Coding rows with a trained model."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from confliflow.articles import sample_rows
from confliflow.files import Place, Places
from confliflow.modeling.coder import Coder
from confliflow.progress import track
from confliflow.settings import PredictSettings
from confliflow.tables import read_tables, table_writer, texts_of, with_columns
from confliflow.tables.columns import concat
from confliflow.tally import Tally

ROWS_AT_ONCE = 64


def predict(
    model: Place,
    rows: Places,
    out: Place,
    settings: PredictSettings = PredictSettings(),
    *,
    text: str = "text",
) -> Tally:
    """Write each row, in order, with its labels and scores. A row with no text gets nulls."""
    with table_writer(out) as writer:
        total = sum(len(batch) for batch in read_tables(rows, [text]))
        coder = Coder.load(model)
        batches: Iterable[pa.Table] = read_tables(rows, [text])
        wanted = min(total, settings.max_articles or total)
        if wanted < total:
            batches = [_sample(batches, wanted, text)]
        for batch in track(_slices(batches), "coding", "rows", wanted, len):
            writer.add(with_columns(batch, coder.columns(texts_of(batch, text))))
    return Tally(total, writer.rows, {"over max_articles": total - wanted})


def _sample(batches: Iterable[pa.Table], size: int, text: str) -> pa.Table:
    sample = pa.table({})
    for batch in batches:
        sample = sample_rows(concat([sample, batch]), size, text)
    return sample


def _slices(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for batch in batches:
        for start in range(0, max(len(batch), 1), ROWS_AT_ONCE):
            yield batch.slice(start, ROWS_AT_ONCE)
