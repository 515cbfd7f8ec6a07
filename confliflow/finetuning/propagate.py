"""Spreading gold labels to unlabelled articles (Parolin et al. 2021, section IV)."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa

from confliflow.articles import first_copies, sample_rows
from confliflow.errors import ConfliflowError
from confliflow.files import Place, Places
from confliflow.finetuning.spreading import agreement, neighbour_walk, spread
from confliflow.labels import ORIGIN, PROPAGATED, read_labels
from confliflow.modeling.encoder import embed
from confliflow.settings import MINILM, LabelSettings, PropagateSettings
from confliflow.tables import check_output, read_table, table_writer, texts_of, with_columns
from confliflow.tally import Tally


def propagate(
    labels: Place,
    corpus: Places,
    out: Place,
    columns: LabelSettings = LabelSettings(),
    settings: PropagateSettings = PropagateSettings(),
    *,
    base: str | Path = MINILM,
) -> Tally:
    """Write the gold rows, then one row for each story of the corpus, ready for `train`.

    `label_origin` tells them apart. A story that no label reaches with confidence has nulls.
    """
    check_output(out)
    given = read_labels(labels, columns)
    gold = given.where(given.is_usable_gold)
    articles = read_table(corpus)
    pool, rejected = _pool(articles, set(gold.texts), settings.max_articles)
    if not len(gold) or rejected["no text"] == len(articles):
        raise ConfliflowError(
            "The corpus is empty." if len(gold) else f"{labels} has no gold row with text."
        )
    rejected["not a usable gold row"] = len(given) - len(gold)

    reached_at_all = np.zeros(len(pool), bool)
    if len(pool):
        walk = neighbour_walk(embed(base, gold.texts + texts_of(pool)), settings.neighbours)
        for component in gold.components:
            unknown = np.full((len(pool), len(component.labels)), np.nan)
            votes, reached = spread(walk, np.vstack([component.targets(gold.table), unknown]))
            votes, reached = votes[len(gold) :], reached[len(gold) :]
            chosen = component.decide(votes, 0.5)
            confidence = agreement(votes, chosen).round(4)
            reached &= confidence >= settings.min_confidence
            pool = with_columns(pool, component.cells(chosen, reached))
            pool = with_columns(
                pool, {f"{component.name}_confidence": pa.array(confidence, mask=~reached)}
            )
            reached_at_all |= reached
    with table_writer(out) as writer:
        writer.add(with_columns(gold.table, {ORIGIN: ["gold"] * len(gold)}))
        origins = pa.array([PROPAGATED] * len(pool), pa.string(), mask=~reached_at_all)
        writer.add(with_columns(pool, {ORIGIN: origins}))
    figures = {
        "gold": len(gold),
        "propagated": int(reached_at_all.sum()),
        "not_reached": int((~reached_at_all).sum()),
    }
    return Tally(len(given) + len(articles), writer.rows, rejected, figures)


def _pool(
    articles: pa.Table, labelled: set[str], size: int | None
) -> tuple[pa.Table, Counter[str]]:
    def fault(text: str, first: bool) -> str | None:
        if not text.strip():
            return "no text"
        if text in labelled:
            return "already labelled"
        return None if first else "copy of a story"

    reasons = list(map(fault, texts_of(articles), first_copies(articles, set())))
    usable = articles.filter(pa.array([reason is None for reason in reasons], pa.bool_()))
    pool = sample_rows(usable, size)
    return pool, Counter(filter(None, reasons)) + Counter(
        {"over max_articles": len(usable) - len(pool)}
    )
