"""Coding rows with a trained model."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from confliflow.articles import sample_batches
from confliflow.files import Place, Places, atomic_file, beside, short_hash
from confliflow.modeling.coder import Coder
from confliflow.modeling.packing import by_tokens
from confliflow.modeling.saved import Trained, read_label
from confliflow.modeling.tagger import Tagger
from confliflow.progress import log, track
from confliflow.settings import LabelSettings, PredictSettings
from confliflow.tables import read_tables, table_writer, texts_of, with_columns
from confliflow.tagged.read import token_batches
from confliflow.tally import Tally

CHARACTERS_AT_ONCE = 150_000


def predict(
    model: Place,
    rows: Places,
    out: Place,
    settings: PredictSettings = PredictSettings(),
    *,
    text: str = "text",
) -> Tally:
    """Write each row, in order, with its labels and scores. A row with no text gets nulls.

    A run that was stopped goes on where it was.
    """
    done, is_tagger = beside(Path(out), "coded"), read_label(model)["kind"] == Tagger.kind

    def read() -> Iterator[pa.Table]:
        if is_tagger:
            return (batch for _, batch in token_batches(rows, LabelSettings(text=text)))
        return read_tables(rows, [text])

    with table_writer(out) as writer:
        total = sum(map(len, read()))
        trained = (Tagger if is_tagger else Coder).load(model, settings.int8)
        wanted = min(total, settings.max_articles or total)
        batches = sample_batches(read(), wanted, text)[:1] if wanted < total else read()
        if done.exists():
            log.info("Resuming an earlier run")
        for batch in track(_slices(batches, text), "coding", "rows", wanted, len):
            given = {"text": pa.array(texts_of(batch, text), pa.string())}
            if is_tagger and "tokens" in batch.column_names:
                given["tokens"] = batch["tokens"]
            coded = _annotated(trained, pa.table(given), done / f"int8-{settings.int8}")
            writer.add(with_columns(batch, {name: coded[name] for name in coded.column_names}))
    shutil.rmtree(done)
    return Tally(total, writer.rows, {"over max_articles": total - wanted})


def _annotated(trained: Trained, rows: pa.Table, done: Path) -> pa.Table:
    part = done / short_hash(str(trained.model_id), repr(rows.to_pydict()))
    if not part.exists():
        with atomic_file(part) as path:
            pq.write_table(trained.annotate(rows), path)
    return pq.ParquetFile(part).read()


def _slices(batches: Iterable[pa.Table], text: str) -> Iterator[pa.Table]:
    for batch in batches:
        sizes = [len(each) for each in texts_of(batch, text)]
        yield from (batch[run] for run in list(by_tokens(sizes, CHARACTERS_AT_ONCE)) or [slice(0)])
