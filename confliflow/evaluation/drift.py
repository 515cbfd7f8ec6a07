"""How the stories that came after a model was trained differ from those that came before."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse, stats
from scipy.spatial.distance import jensenshannon

from confliflow.articles import first_copies, sample_rows
from confliflow.files import scratch_folder
from confliflow.labels import read_labels
from confliflow.settings import LabelSettings
from confliflow.tables import read_batches, read_table, texts_of, write_table
from confliflow.tables.columns import concat
from confliflow.tally import Tally
from confliflow.words import split_words

SAMPLE = 2000
MIN_STORIES = 20
SHUFFLES = 99
LEVEL = 0.01
RISING_WORDS = 8


def drift(coded: Path, known: Path, columns: Sequence[str], folder: Path) -> Tally:
    """`known` lists the stories that there were at training. One model must have coded all rows."""
    earlier, later = _samples(
        coded, read_table(known, ["story"])["story"].combine_chunks(), columns
    )
    both = concat([earlier, later])
    figures: dict[str, Any] = {"earlier": len(earlier), "later": len(later)}
    if min(len(earlier), len(later)) >= MIN_STORIES:
        is_later = np.arange(len(both)) >= len(earlier)
        with scratch_folder(folder / "sample", "drift") as scratch:
            write_table(scratch / "rows.parquet", both)
            rows = read_labels(scratch / "rows.parquet", LabelSettings(tuple(columns)), text=False)
        given = {
            f"{component.name}: {label}": cells == 1
            for component in rows.components
            for label, cells in zip(component.labels, component.targets(rows.table).T, strict=True)
        }
        figures["vocabulary"] = vocabulary_drift(texts_of(both), is_later)
        figures["labels"] = rate_drift(given, is_later)
    return Tally(len(both), len(both), figures=figures)


def _samples(coded: Path, known: pa.Array, columns: Sequence[str]) -> list[pa.Table]:
    sides, seen = [pa.table({}), pa.table({})], set[str]()
    for batch in read_batches(coded):
        batch = batch.filter(pa.array(list(first_copies(batch, seen)), pa.bool_()))
        is_known = pc.is_in(batch["story"], known)
        for side, keep in enumerate((is_known, pc.invert(is_known))):
            rows = batch.filter(keep).select(["text", *columns])
            sides[side] = sample_rows(concat([sides[side], rows]), SAMPLE)
    return sides


def vocabulary_drift(texts: Sequence[str], is_later: np.ndarray) -> dict[str, Any]:
    """The Jensen-Shannon divergence in bits, and what it is when the texts are shuffled."""
    words = split_words(texts)
    holds = sparse.csr_array((np.ones(len(words.ids)), (words.ids, words.text_of)))
    holds.resize(len(words.vocabulary), len(texts))
    holds = holds.sign()  # a word counts once in a text, so that no one long text decides

    def divergence(side: np.ndarray) -> float:
        return float(jensenshannon(holds @ side, holds @ ~side, base=2) ** 2)

    random = np.random.default_rng(0)
    found = divergence(is_later)
    chance = [divergence(random.permutation(is_later)) for _ in range(SHUFFLES)]
    before, after = (holds @ side / side.sum() for side in (~is_later, is_later))
    rise = np.sqrt(after) - np.sqrt(before)
    return {
        "divergence": found,
        "by_chance": float(np.mean(chance)),
        "moved": found > max(chance),  # by chance, once in SHUFFLES + 1 times
        "rising": [words.vocabulary[n] for n in np.argsort(-rise)[:RISING_WORDS] if rise[n] > 0],
    }


def rate_drift(given: dict[str, np.ndarray], is_later: np.ndarray) -> list[dict[str, Any]]:
    """Each label's share of the stories on both sides, with Fisher's test of the change."""
    rates = []
    for label, has in given.items():
        counts = [[(has & side).sum(), (~has & side).sum()] for side in (~is_later, is_later)]
        rates.append(
            {
                "label": label,
                "earlier": float(has[~is_later].mean()),
                "later": float(has[is_later].mean()),
                "moved": bool(stats.fisher_exact(counts).pvalue < LEVEL / len(given)),
            }
        )
    return rates
