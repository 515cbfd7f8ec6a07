"""Spreading gold labels to unlabelled articles (Parolin et al. 2021, section IV)."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from confliflow.articles import sample_batches
from confliflow.components import Component
from confliflow.errors import ConfliflowError
from confliflow.files import Place, Places, scratch_folder
from confliflow.finetuning.pool import unlabelled
from confliflow.finetuning.spreading import Spread, neighbour_walk, spread
from confliflow.labels import ORIGIN, PROPAGATED, read_labels
from confliflow.modeling.vectors import Embedder, centred, embed
from confliflow.settings import MINILM, LabelSettings, PropagateSettings
from confliflow.tables import (
    Spool,
    check_output,
    in_batches,
    read_tables,
    table_writer,
    texts_of,
    with_columns,
)
from confliflow.tally import Tally

TEXTS_AT_ONCE = 32_768


def propagate(
    labels: Place,
    corpus: Places,
    out: Place,
    columns: LabelSettings = LabelSettings(),
    settings: PropagateSettings = PropagateSettings(),
    *,
    base: str | Path = MINILM,
    embedder: Embedder | None = None,
) -> Tally:
    """Write the gold rows, then one row for each story of the corpus, ready for `train`.

    `label_origin` tells them apart. A story that no label reaches with confidence has nulls.
    """
    check_output(out)
    given = read_labels(labels, columns)
    gold = given.where(given.is_usable_gold)
    if not len(gold):
        raise ConfliflowError(f"{labels} has no gold row with text.")
    rejected = Counter({"not a usable gold row": len(given) - len(gold)})
    batches: Iterable[pa.Table] = unlabelled(read_tables(corpus), gold.texts, rejected)
    if settings.max_articles:
        drawn, rejected["over max_articles"] = sample_batches(batches, settings.max_articles)
        batches = [drawn]
    with scratch_folder(Path(out), "pool") as folder, table_writer(out) as writer:
        pool = Spool(folder)
        for batch in batches:
            pool.add(batch)
        if not (pool.rows or rejected["already labelled"]):
            raise ConfliflowError("The corpus is empty.")
        writer.add(with_columns(gold.table, {ORIGIN: ["gold"] * len(gold)}))
        propagated = 0
        if pool.rows:
            texts = chain(gold.texts, (text for batch in pool for text in texts_of(batch)))
            embedded = map(embedder or partial(embed, base), in_batches(texts, TEXTS_AT_ONCE))
            vectors = centred(np.concatenate(list(embedded)))
            walk = neighbour_walk(vectors, settings.neighbours)
            found = {c: spread(walk, vectors, c, c.targets(gold.table)) for c in gold.components}
            for batch in _labelled(pool, found, settings.min_confidence):
                writer.add(batch)
                propagated += len(batch) - batch[ORIGIN].null_count
    figures = {"gold": len(gold), "propagated": propagated, "not_reached": pool.rows - propagated}
    return Tally(writer.rows + rejected.total(), writer.rows, rejected, figures)


def _labelled(
    pool: Spool, found: dict[Component, Spread], min_confidence: float
) -> Iterator[pa.Table]:
    rows = slice(0, 0)
    for batch in pool:
        rows = slice(rows.stop, rows.stop + len(batch))
        any_label = np.zeros(len(batch), bool)
        for component, result in found.items():
            confidence = result.confidence[rows].astype(float).round(4)
            sure = result.reached[rows] & (confidence >= min_confidence)
            batch = with_columns(
                batch,
                component.cells(result.chosen[rows], sure)
                | {f"{component.name}_confidence": pa.array(confidence, mask=~sure)},
            )
            any_label |= sure
        origins = pa.array([PROPAGATED] * len(batch), pa.string(), mask=~any_label)
        yield with_columns(batch, {ORIGIN: origins})
