"""Sealed splits: once a story is on a side, it stays there, whatever labels come later."""

from collections import Counter
from itertools import compress
from pathlib import Path

from confliflow.articles import divide
from confliflow.errors import ConfliflowError
from confliflow.files import read_versioned, write_json
from confliflow.gold import read_gold
from confliflow.labels import PICKED_FOR, RANDOM, picked_for
from confliflow.settings import LabelSettings
from confliflow.stories.sides import PROJECT_SHARES, deal_sides
from confliflow.tables import texts_of, write_table
from confliflow.tally import Tally
from confliflow.tidy import tidy

FORMAT = 1
# `sample` chooses rows that are harder or more typical than most, and these would bias the test.
CHOSEN_SHARES = {side: share for side, share in PROJECT_SHARES.items() if side != "test"}


def read_seal(seal: Path) -> dict[str, str]:
    """The side of every text that was ever labelled."""
    return read_versioned(seal, FORMAT)["sides"] if seal.exists() else {}


def seal_labels(labels: Path, settings: LabelSettings, seal: Path) -> None:
    """Give each newly labelled text a side. Texts stay sealed after their labels are removed."""
    if (sides := deal_labels(labels, settings, seal)) != read_seal(seal):
        write_json(seal, {"format": FORMAT, "sides": sides})


def deal_labels(labels: Path, settings: LabelSettings, seal: Path) -> dict[str, str]:
    """The sides that sealing would give. Labels that cannot fill every side are refused."""
    sides, rows = read_seal(seal), read_gold(labels, settings).usable
    usable = [tidy(text) for text in texts_of(rows)]
    chosen = set(compress(usable, picked_for(rows)))
    for texts, shares in ((chosen, CHOSEN_SHARES), (set(usable), PROJECT_SHARES)):
        if new := sorted(texts - sides.keys()):
            dealt = zip(new, deal_sides(new, shares, sides), strict=True)
            sides |= {text: side for text, side in dealt if side}
    if missing := PROJECT_SHARES.keys() - {sides.get(text) for text in usable}:
        which = f" rows whose {PICKED_FOR} is {RANDOM!r}" if chosen and missing == {"test"} else ""
        raise ConfliflowError(
            f"{labels} has too few different stories to fill the {min(missing)} split. "
            f"Label more{which}."
        )
    return sides


def split(labels: Path, settings: LabelSettings, seal: Path, out: Path) -> Tally:
    """Write `train`, `dev`, `gate`, `test` and `rejects` as Parquet files in the folder `out`."""
    rows = read_gold(labels, settings)
    sealed = read_seal(seal)
    sides = [sealed.get(tidy(text)) for text in rows.texts]
    reasons = [
        why or (None if side else "near-copy of rows on two sides")
        for why, side in zip(rows.faults, sides, strict=True)
    ]
    sizes = {}
    for name in PROJECT_SHARES:
        part = rows.table.filter(
            [s == name and not why for s, why in zip(sides, reasons, strict=True)]
        )
        for component in rows.labels.components if rows.labels and name in ("train", "dev") else ():
            if not (component.targets(part) == 1).any():
                raise ConfliflowError(
                    f"{labels}: no row of the {name} split has a label for "
                    f"{component.name!r}. Label more."
                )
        write_table(out / f"{name}.parquet", part)
        sizes[name] = len(part)
    write_table(out / "rejects.parquet", divide(rows.table, reasons)[1])
    figures = sizes | {"disputed": rows.labels.disputed() if rows.labels else []}
    return Tally(len(rows.table), sum(sizes.values()), Counter(filter(None, reasons)), figures)
