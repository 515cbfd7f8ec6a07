"""Reading an audit, and refusing one that cannot be a random sample."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from confliflow.coding.columns import is_true
from confliflow.coding.panel.sample import KEYS, PROBABILITY, ROW
from confliflow.errors import ConfliflowError
from confliflow.labels import ORIGIN, PROPAGATED, picked_for
from confliflow.progress import log
from confliflow.tables import find_column, read_batches, read_table, texts_of

PROBABILITIES = (PROBABILITY, "inclusion_prob", "sampling_probability", "pi", "probability", "prob")
WEIGHTS = ("sampling_weight", "weight")
DRAW_ANEW = "Draw an audit with `confliflow sample --audit`."
# Standard errors by which an audit's rows may be less sure than the table's, by chance.
MAX_UNCERTAINTY = 5


@dataclass(frozen=True)
class Audit:
    path: Path
    table: pa.Table
    rows: np.ndarray  # of the coded table
    chances: np.ndarray | None

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.rows)) if self.chances is None else 1 / self.chances - 1


def read_audit(path: Path, coded: pa.Table, coded_path: Path) -> Audit:
    """`coded` has the columns `id` and `trained_on`, if its file has."""
    key = next((name for name in KEYS if name in coded.column_names), ROW)
    if key == ROW and not find_column(ROW, next(read_batches(path, ())).column_names):
        raise ConfliflowError(f"{coded_path} has no column 'id' to match {path} by. Add one.")
    table = read_table(path, [key])
    if not len(table):
        raise ConfliflowError(f"{path} has no rows.")
    rows = _match(table, key, coded, path, coded_path)

    def refuse(faulty: Sequence[bool] | np.ndarray, fault: str) -> None:
        if np.any(faulty):
            raise ConfliflowError(
                f"{path}, row {np.argmax(faulty) + 1} ({np.sum(faulty):,} in all): {fault}, so it "
                f"cannot measure the model's errors. {DRAW_ANEW}"
            )

    picked, origins = picked_for(table), [text.strip().lower() for text in texts_of(table, ORIGIN)]
    trained = is_true(coded, "trained_on")[rows] | is_true(table, _name(table, "trained_on"))
    refuse(trained, "the model was trained on this row")
    chosen = list(map(bool, picked))
    refuse(chosen, f"this row was picked for its {picked[np.argmax(chosen)]}, not at random")
    refuse([origin == PROPAGATED for origin in origins], "this row's label was propagated")
    others = next(read_batches(coded_path, ())).column_names
    return Audit(path, table, rows, _chances(table, others, path))


def _name(table: pa.Table, wanted: str) -> str:
    return find_column(wanted, table.column_names) or wanted


def _ids(values: pa.ChunkedArray) -> pa.ChunkedArray:
    # pandas and spreadsheets write 12 as 12.0.
    trimmed = pc.utf8_trim_whitespace(values.cast(pa.string()))
    return pc.replace_substring_regex(trimmed, r"^(\d+)\.0$", r"\1")


def _match(table: pa.Table, key: str, coded: pa.Table, path: Path, coded_path: Path) -> np.ndarray:
    ids = _ids(table[key])
    known = _ids(coded[key] if key != ROW else pa.chunked_array([np.arange(1, len(coded) + 1)]))
    matches = pc.index_in(known, ids.combine_chunks(), skip_nulls=True).fill_null(-1).to_numpy()
    times = np.bincount(matches[matches >= 0], minlength=len(table))
    for row in np.flatnonzero(times != 1)[:1].tolist():
        given = ids[row].as_py()
        if given and given in ids[:row].to_pylist():
            fault = "is there twice. Keep one row for it."
        elif times[row]:
            fault = f"names {times[row]} rows of {coded_path}. Make its ids unique."
        else:
            fault = f"is not in {coded_path}. Is the audit of another table?"
        raise ConfliflowError(f"{path}, row {row + 1}: the {key} {given!r} {fault}")
    rows = np.empty(len(table), int)
    rows[matches[matches >= 0]] = np.flatnonzero(matches >= 0)
    return rows


def _chances(table: pa.Table, coded_names: list[str], path: Path) -> np.ndarray | None:
    # A `probability` or a `weight` that the coded table has too is no part of the sampling.
    own = [name for name in table.column_names if name == PROBABILITY or name not in coded_names]
    wanted = next((each for each in (*PROBABILITIES, *WEIGHTS) if find_column(each, own)), None)
    if wanted is None:
        log.info("%s has no %s, so it is taken to be a simple random sample.", path, PROBABILITY)
        return None
    name = _name(table.select(own), wanted)
    chances = []
    for row, cell in enumerate(texts_of(table, name), 1):
        try:
            value = float(cell.replace(",", ".").replace("%", "e-2").replace(" ", ""))
            chances.append(1 / value if wanted in WEIGHTS else value)
        except (ValueError, ZeroDivisionError):
            chances.append(0)
        if not 0 < chances[-1] <= 1:
            valid = "1 or more" if wanted in WEIGHTS else "above 0 and at most 1"
            raise ConfliflowError(f"{path}, row {row}: {name!r} is {cell!r}. It must be {valid}.")
    return np.array(chances)


def check_random(audit: Audit, scores: pa.ChunkedArray) -> None:
    """Refuse rows that were picked for their uncertainty, even if the file does not say so."""
    from scipy.stats import rankdata  # half a second to import

    others = np.random.default_rng(0).permutation(len(scores))[:3000]
    try:
        best, doubt = np.array(
            [_doubt(cell) for cell in scores.take(np.append(audit.rows, others)).to_pylist()]
        ).T
    except (ValueError, TypeError):
        return  # a user's own column of that name, which holds no probabilities
    is_audited = np.arange(len(doubt)) < len(audit.rows)
    weights = np.append(audit.weights + (audit.chances is not None), np.ones(len(others)))
    # An audit may hold more flagged rows than the table, so each is set against its like.
    for stratum in (best >= 0.5, best < 0.5):
        ours, theirs = stratum & is_audited, stratum & ~is_audited
        if ours.any() and theirs.any():
            ranks = np.zeros(len(doubt))
            ranks[stratum] = rankdata(doubt[stratum]) / stratum.sum()
            size = weights[ours].sum() ** 2 / (weights[ours] ** 2).sum()
            excess = np.average(ranks[ours], weights=weights[ours]) - ranks[theirs].mean()
            if excess > MAX_UNCERTAINTY * np.sqrt((1 / size + 1 / theirs.sum()) / 12):
                raise ConfliflowError(
                    f"{audit.path}: the model is far less sure of these rows than of the rest, so "
                    f"they seem picked for their uncertainty. {DRAW_ANEW}"
                )


def _doubt(cell: object) -> tuple[float, float]:
    """A row's highest score, and how near any of its scores is to one half."""
    parsed = json.loads(cell) if isinstance(cell, str) else cell
    scores = np.array(list(parsed.values()) if isinstance(parsed, dict) else parsed, float)
    return scores.max(), -np.abs(scores - 0.5).min()
