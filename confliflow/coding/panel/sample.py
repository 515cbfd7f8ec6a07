"""Drawing the random sample of coded rows that a person then codes again."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from confliflow.coding.columns import (
    is_true,
    one_table,
    read_columns,
    read_label_column,
)
from confliflow.errors import ConfliflowError
from confliflow.files import Place
from confliflow.settings import as_tuple
from confliflow.tables import check_new, find_column, read_batches, table_writer
from confliflow.tables.columns import concat
from confliflow.tally import Tally

PROBABILITY, ROW = "inclusion_probability", "coded_row"
KEYS = ("id", "event_id")
# The coder sees the article and none of the model's answers.
SHOWN = (*KEYS, "url", "news_outlet", "date", "title", "text")


def draw_audit(
    coded: Place, out: Place, size: int, labels: Sequence[str] = (), *, seed: int = 0
) -> Tally:
    """Write `size` rows in random order, with blank `labels` columns and their probabilities.

    Rows that were given a rare label are drawn more often, since they are where false alarms
    show. Every row has some chance, except those that the model was trained on.
    """
    path, labels = one_table(coded), as_tuple(labels)
    check_new(out)
    if size < 1:
        raise ConfliflowError(f"size is {size}, but must be at least 1.")
    with table_writer(out) as writer:
        present = next(read_batches(path, labels)).column_names
        names = list(dict.fromkeys(labels)) or _label_columns(present, path)
        table = read_columns(path, names, ["trained_on"])
        columns = [read_label_column(table, name, path) for name in names]
        is_coded = np.any([each.is_coded for each in columns], axis=0)
        trained = is_true(table, "trained_on") & is_coded
        frame = np.flatnonzero(is_coded & ~trained)
        if not len(frame):
            raise ConfliflowError(f"{path} has no coded row that the model was not trained on.")
        given = sparse.hstack([each.matrix(each.labels) for each in columns], "csr")[frame]
        dice = np.random.default_rng(seed)
        picks, chances = stratified_sample(_rarest_label(given), size, dice)
        rows = frame[picks]
        order = dice.permutation(len(rows))
        drawn = _rows(path, names, rows)
        columns_out = {name: drawn[name] for name in drawn.column_names}
        if columns_out.keys().isdisjoint(KEYS):
            columns_out = {ROW: pa.array(rows + 1)} | columns_out
        blank = dict.fromkeys(names, pa.nulls(len(rows), pa.string()))
        writer.add(pa.table(columns_out | blank | {PROBABILITY: chances}).take(order))
    rejected = {
        "not coded": (~is_coded).sum(),
        "trained on": trained.sum(),
        "not drawn": len(frame) - len(rows),
    }
    return Tally(len(table), len(rows), rejected, {"labels": {c.name: c.labels for c in columns}})


def stratified_sample(
    strata: np.ndarray, size: int, dice: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows in order, and their chances. A stratum's share is as the square root of its size."""
    size = min(size, len(strata))
    weights = np.bincount(strata)[strata] ** -0.5
    is_sure = np.zeros(len(strata), bool)
    while True:
        rest = weights[~is_sure].sum() or 1
        chances = np.where(is_sure, 1, weights * (size - is_sure.sum()) / rest)
        if not (chances > 1).any():
            break
        is_sure |= chances > 1
    # Systematic sampling through the shuffled strata gives exactly these chances and this size.
    order = np.lexsort((dice.random(len(strata)), strata))
    marks = dice.uniform(1e-6, 1 - 1e-6) + np.arange(size)
    picks = np.sort(order[np.searchsorted(np.cumsum(chances[order]), marks)])
    return picks, chances[picks]


def _rarest_label(given: sparse.csr_array) -> np.ndarray:
    """For each row, a number for its rarest label, or 0 if it has none."""
    if not given.shape[1]:
        return np.zeros(given.shape[0], int)
    rarity = np.argsort(np.argsort(-given.sum(axis=0), kind="stable")) + 1
    return (given * rarity).max(axis=1).toarray().ravel()


def _label_columns(names: list[str], path: Path) -> list[str]:
    scored = [name for name in names if f"{name}_scores" in names]
    usual = [name for name in names if name.lower() in ("who", "what", "label", "labels")]
    if not (scored or usual):
        raise ConfliflowError(
            f"{path}: name the label columns (--label). It has: {', '.join(names[:30])}."
        )
    return scored or usual


def _rows(path: Path, labels: Sequence[str], rows: np.ndarray) -> pa.Table:
    parts, start = [], 0
    for batch in read_batches(path, labels):
        found = {name: find_column(name, batch.column_names) for name in SHOWN}
        # A table with no text under a usual name shows all that is not the model's.
        others = [n for n in batch.column_names if not found["text"] and not _is_answer(n, labels)]
        shown = {n: n for n in others if n not in found.values()}
        shown = {name: own for name, own in found.items() if own} | shown
        inside = rows[slice(*np.searchsorted(rows, [start, start + len(batch)]))] - start
        parts.append(pa.table({name: batch[own].take(inside) for name, own in shown.items()}))
        start += len(batch)
    return concat(parts)


def _is_answer(name: str, labels: Sequence[str]) -> bool:
    return name in (*labels, "spans") or name.endswith(("_scores", "_evidence"))
