"""How far coders agree, label by label (Parolin et al. 2021, section IV), and their majority."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from confliflow.components import Component
from confliflow.errors import ConfliflowError
from confliflow.evaluation.metrics import mean
from confliflow.files import Place, Places, find_files
from confliflow.labels import Labels, merged_components, read_labels
from confliflow.settings import LabelSettings
from confliflow.tables import TABLE_KINDS, check_output, texts_of, with_columns, write_table
from confliflow.tables.columns import concat


def agree(
    files: Places,
    columns: LabelSettings = LabelSettings(),
    *,
    coder: str = "annotator",
    out: Place | None = None,
    disputes: Place | None = None,
) -> dict[str, dict[str, Any]]:
    """Compare one file for each coder, or the coders named in a column of one file.

    `out` gets the majority's labels; a tie is left uncoded. `disputes` gets each coder's answer
    for the rows on which they differ.
    """
    check_output(out, disputes)
    coders = _read_coders(find_files(files, TABLE_KINDS), columns, coder)
    rows, places = _join(coders, columns.text)
    rows = rows.drop_columns([name for name in rows.column_names if name == coder])
    results = {}
    majority: dict[str, pa.Array] = {}
    answers: dict[str, pa.Array] = {}
    is_disputed = np.zeros(len(rows), bool)
    for component in next(iter(coders.values())).components:
        votes = np.full((len(coders), len(rows), len(component.labels)), np.nan)
        for own, labels, place in zip(votes, coders.values(), places, strict=True):
            own[place] = component.targets(labels.table)
        differ = ((votes == 1).any(0) & (votes == 0).any(0)).any(1)
        if not ((~np.isnan(votes)).sum(0) > 1).any():
            raise ConfliflowError(f"No row is coded for {component.name!r} by two coders.")
        results[component.name] = _agreement(component, votes, differ, list(coders))
        is_disputed |= differ
        majority |= _majority(component, votes)
        for name, own in zip(coders, votes, strict=True):
            answers |= {f"{key}: {name}": c for key, c in _cells(component, own).items()}
    if out:
        write_table(out, with_columns(rows, majority | {"disputed": is_disputed}))
    if disputes:
        shown = rows.drop_columns(list(majority))
        write_table(
            disputes, with_columns(shown, dict(sorted(answers.items()))).filter(is_disputed)
        )
    return results


def cohen_kappa(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each column of 1, 0 and NaN. It is NaN where chance alone would agree every time."""
    both = ~np.isnan(first + second)
    with np.errstate(invalid="ignore", divide="ignore"):
        agreed, one, other = (
            (part & both).sum(0) / both.sum(0)
            for part in (first == second, first == 1, second == 1)
        )
        chance = one * other + (1 - one) * (1 - other)
        return (agreed - chance) / (1 - chance)


def fleiss_kappa(votes: np.ndarray) -> np.ndarray:
    """For each label of coders by rows by labels, over the rows with at least two answers."""
    yes, no = (votes == 1).sum(0), (votes == 0).sum(0)
    rated = yes + no > 1
    with np.errstate(invalid="ignore", divide="ignore"):
        pairs = (yes * (yes - 1) + no * (no - 1)) / np.maximum((yes + no) * (yes + no - 1), 1)
        share = (yes * rated).sum(0) / ((yes + no) * rated).sum(0)
        chance = share**2 + (1 - share) ** 2
        return (pairs.sum(0) / rated.sum(0) - chance) / (1 - chance)


def _agreement(
    component: Component, votes: np.ndarray, differ: np.ndarray, coders: Sequence[str]
) -> dict[str, Any]:
    pairs = {
        f"{coders[a]} & {coders[b]}": cohen_kappa(votes[a], votes[b])
        for a, b in combinations(range(len(coders)), 2)
    }
    fleiss, cohen = fleiss_kappa(votes), np.array(list(pairs.values()))
    compared = int(((~np.isnan(votes)).sum(0) > 1).any(1).sum())
    return {
        "rows": compared,
        "disputed": int(differ.sum()),
        "exact_match": 1 - int(differ.sum()) / compared,
        "cohen_kappa": mean(cohen.ravel()),
        "fleiss_kappa": mean(fleiss),
        "pairs": {name: mean(kappas) for name, kappas in pairs.items()},
        "labels": {
            label: {"cohen_kappa": mean(cohen[:, n]), "fleiss_kappa": mean(fleiss[n : n + 1])}
            for n, label in enumerate(component.labels)
        },
    }


def _majority(component: Component, votes: np.ndarray) -> dict[str, pa.Array]:
    yes, no = (votes == 1).sum(0), (votes == 0).sum(0)
    decided = np.where(yes == no, np.nan, yes > no)
    if component.kind == "single":
        decided[~(yes > no).any(1)] = np.nan
    return _cells(component, decided)


def _cells(component: Component, targets: np.ndarray) -> dict[str, pa.Array]:
    if component.kind == "flags":
        return {
            label: pa.array(own == 1, mask=np.isnan(own)).cast(pa.int64())
            for label, own in zip(component.labels, targets.T, strict=True)
        }
    return component.cells(targets == 1, ~np.isnan(targets).any(1))


def _read_coders(paths: list[Path], columns: LabelSettings, coder: str) -> dict[str, Labels]:
    first = read_labels(paths[0], columns, text=False)
    columns = replace(columns, columns=tuple(first.columns))
    components = merged_components([read_labels(p, columns, text=False) for p in paths])
    files = [read_labels(path, columns, components, text=False) for path in paths]
    if len(paths) > 1:
        stems = [path.stem for path in paths]
        names = stems if len(set(stems)) == len(stems) else list(map(str, paths))
        coders = dict(zip(names, files, strict=True))
    else:
        names = texts_of(first.table, coder)
        coders = {n: files[0].where([each == n for each in names]) for n in sorted(set(names)) if n}
    if len(coders) < 2:
        raise ConfliflowError(
            "Agreement needs two coders: give a file for each, or name their column with --coder."
        )
    return coders


def _join(coders: Mapping[str, Labels], text: str) -> tuple[pa.Table, list[np.ndarray]]:
    """Each row once, and the places of each coder's rows: by `id`, or text, or else by order."""
    tables = [labels.table for labels in coders.values()]
    for name in ("id", text):
        keys = [[" ".join(key.split()) for key in texts_of(t, name)] for t in tables]
        if all(all(own) and len(set(own)) == len(own) for own in keys):
            break
    else:
        if len({len(table) for table in tables}) > 1 or any(own != keys[0] for own in keys):
            raise ConfliflowError(
                "The coders' rows differ, and nothing tells which is which. Add an `id` column."
            )
        keys = [list(map(str, range(len(table)))) for table in tables]
    firsts: dict[str, int] = {}
    for row, key in enumerate(key for own in keys for key in own):
        firsts.setdefault(key, row)
    place = {key: number for number, key in enumerate(firsts)}
    rows = concat(tables).take(list(firsts.values()))
    return rows, [np.array([place[key] for key in own]) for own in keys]
