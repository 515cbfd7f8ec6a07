"""The splits of an experiment. No story is ever on two sides, unless the protocol says so."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa

from confliflow.dates import day_order, read_cell
from confliflow.errors import ConfliflowError
from confliflow.experiment import Protocol
from confliflow.gold import read_gold
from confliflow.settings import LabelSettings
from confliflow.stories.overlap import Overlap, overlap_groups
from confliflow.tables import texts_of, write_table
from confliflow.tables.columns import concat
from confliflow.tally import Tally

SIDES = ("train", "dev", "test")
PERIOD = re.compile(r"\d{4}(-\d\d)?")
BOUNDS = (0.6, 0.8)
DEV_BOUND = (0.75,)  # where test is given, dev is a quarter of the rest


def split_run(
    labels: Path, columns: LabelSettings, protocol: Protocol, run: int, out: Path
) -> Tally:
    """Write `train`, `dev` and `test` as Parquet files in the folder `out`."""
    files = [read_gold(path, columns) for path in (labels, protocol.dev, protocol.test) if path]
    rows = concat([file.usable for file in files])
    rejected = Counter(fault for file in files for fault in file.faults if fault)
    stories, random = overlap_groups(texts_of(rows)), np.random.default_rng(run)
    shuffled = random.permutation(stories.max(initial=0) + 1)[stories]
    if protocol.kind in ("rounds", "seeds"):
        sides = _cut(shuffled, BOUNDS)
    elif protocol.kind == "time":
        sides = _cut(_first_days(rows, stories, labels), BOUNDS)
    else:
        if protocol.kind == "outlet":
            sides = 2 * (_folds(rows, protocol.count, labels) == run)
        else:
            given = [0, 1, 2] if protocol.dev else [0, 2]
            sides = np.repeat(given, [len(file.usable) for file in files])
        if not protocol.dev:
            sides[sides == 0] = _cut(shuffled[sides == 0], DEV_BOUND)
        if not protocol.keep_copies:
            rejected["near-copy of a held-out row"] = _drop_copies(texts_of(rows), sides)
    spare = random.permutation(np.flatnonzero(sides == 0))[protocol.train_rows or len(rows) :]
    sides[spare], rejected["over train_rows"] = -1, len(spare)
    sizes = {name: int((sides == number).sum()) for number, name in enumerate(SIDES)}
    for number, name in enumerate(SIDES):
        if not sizes[name]:
            raise ConfliflowError(
                f"{labels} has too few different stories to fill the {name} split."
            )
        write_table(out / f"{name}.parquet", rows.filter(sides == number))
    return Tally(sum(len(file.table) for file in files), sum(sizes.values()), rejected, sizes)


def _cut(order: np.ndarray, bounds: tuple[float, ...]) -> np.ndarray:
    """The side of each row, lowest first. Rows with one value in `order` stay together."""
    _, groups, sizes = np.unique(order, return_inverse=True, return_counts=True)
    return np.searchsorted(bounds, (sizes.cumsum() - sizes / 2) / len(order))[groups]


def _drop_copies(texts: list[str], sides: np.ndarray) -> int:
    """Test keeps its rows, and dev keeps those that are not in test."""
    pairs = np.array(list(Overlap(texts).pairs(texts)), int).reshape(-1, 2)
    copies = np.unique(pairs[sides[pairs[:, 0]] < sides[pairs[:, 1]], 0])
    sides[copies] = -1
    return len(copies)


def _cells(rows: pa.Table, wanted: str, labels: Path) -> list[str]:
    cells = [cell.strip() for cell in texts_of(rows, wanted)]
    if not all(cells):
        lacking = sum(not cell for cell in cells)
        raise ConfliflowError(
            f"{labels}: this protocol needs {wanted!r}, which {lacking:,} rows lack."
        )
    return cells


def _first_days(rows: pa.Table, stories: np.ndarray, labels: Path) -> np.ndarray:
    """For each row, the place in time of its story's first report."""
    written = _cells(rows, "date", labels)
    day_first = day_order(written, labels)
    days = [
        cell if PERIOD.fullmatch(cell) else str(read_cell(cell, day_first) or "")
        for cell in written
    ]
    if not all(days):
        unread = written[days.index("")]
        raise ConfliflowError(
            f"{labels}: the date {unread!r} cannot be read. Write it as 2024-03-31."
        )
    places = np.unique(days, return_inverse=True)[1]
    first = np.full(stories.max() + 1, len(places))
    np.minimum.at(first, stories, places)
    return first[stories]


def _folds(rows: pa.Table, count: int, labels: Path) -> np.ndarray:
    outlets = [name.casefold() for name in _cells(rows, "news_outlet", labels)]
    if len(set(outlets)) < count:
        raise ConfliflowError(
            f"{labels} has {len(set(outlets))} outlets. Set `runs` to at most that."
        )
    sizes, fold_of = [0] * count, {}
    for outlet, size in Counter(outlets).most_common():
        fold_of[outlet] = sizes.index(min(sizes))
        sizes[fold_of[outlet]] += size
    return np.array([fold_of[outlet] for outlet in outlets])
