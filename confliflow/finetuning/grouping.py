"""Drafting a codebook, with groups for the rare labels (Parolin et al. 2021, section IV)."""

import math
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.cluster import KMeans

from confliflow.errors import ConfliflowError
from confliflow.files import Place
from confliflow.labels import read_labels
from confliflow.modeling.vectors import centred, embed
from confliflow.settings import MINILM, LabelSettings
from confliflow.tables import check_new, check_output, write_table
from confliflow.tally import Tally


def draft_codebook(
    labels: Place,
    out: Place,
    columns: LabelSettings = LabelSettings(),
    *,
    rare: int = 25,
    base: str | Path = MINILM,
) -> Tally:
    """List every label. Those with fewer than `rare` rows are grouped by their texts."""
    check_output(out)
    check_new(out)
    given = read_labels(labels, columns)
    gold = given.where(given.is_usable_gold)
    components = [component for component in gold.components if component.kind != "flags"]
    if not components:
        raise ConfliflowError(f"{labels} has only 0/1 columns, which need no codebook.")
    vectors, rows = centred(embed(base, gold.texts)), []
    for component in components:
        holds = component.targets(gold.table) == 1
        counts = holds.sum(axis=0)
        few = np.flatnonzero((counts > 0) & (counts < rare))
        groups: dict[int, str] = {}
        for members in _clusters(holds[:, few].T @ vectors, counts[few].sum() / max(rare, 1)):
            name = " / ".join(component.labels[place] for place in few[members])
            groups |= dict.fromkeys(few[members].tolist() if len(members) > 1 else (), name)
        rows += [
            {
                "component": component.name,
                "label": component.labels[place],
                "aliases": None,
                "group": groups.get(place),
                "rows": int(counts[place]),
            }
            for place in np.argsort(-counts, kind="stable").tolist()
        ]
    write_table(out, pa.Table.from_pylist(rows))
    grouped = sum(row["group"] is not None for row in rows)
    figures = {"labels": len(rows), "grouped": grouped}
    return Tally(len(given), len(gold), {"not a usable gold row": len(given) - len(gold)}, figures)


def _clusters(sums: np.ndarray, filled: float) -> list[np.ndarray]:
    """k-means++, with as many groups as the rare labels' rows can fill."""
    if len(sums) < 2:
        return []
    count = min(max(math.floor(filled), 1), len(sums) // 2)
    directions = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-9)
    found = KMeans(count, init="k-means++", n_init=10, random_state=0).fit_predict(directions)
    return [np.flatnonzero(found == number) for number in np.unique(found)]
