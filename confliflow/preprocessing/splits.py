"""Sealed splits: once a story is on a side, it stays there, whatever labels come later."""

from collections import Counter
from pathlib import Path

from confliflow.articles import divide
from confliflow.errors import ConfliflowError
from confliflow.files import read_versioned, write_json
from confliflow.gold import read_gold
from confliflow.settings import LabelSettings
from confliflow.stories.sides import deal_sides
from confliflow.tables import texts_of, write_table
from confliflow.tally import Tally
from confliflow.tidy import tidy

FORMAT = 1
# Dev picks epochs and thresholds, the gate decides promotion, and test only reports.
SHARES = {"train": 0.55, "dev": 0.15, "gate": 0.15, "test": 0.15}


def read_seal(seal: Path) -> dict[str, str]:
    """The side of every text that was ever labelled."""
    return read_versioned(seal, FORMAT)["sides"] if seal.exists() else {}


def seal_labels(labels: Path, settings: LabelSettings, seal: Path) -> None:
    """Give each newly labelled text a side. Texts stay sealed after their labels are removed."""
    if (sides := deal_labels(labels, settings, seal)) != read_seal(seal):
        write_json(seal, {"format": FORMAT, "sides": sides})


def deal_labels(labels: Path, settings: LabelSettings, seal: Path) -> dict[str, str]:
    """The sides that sealing would give. Labels that cannot fill every side are refused."""
    sides = read_seal(seal)
    usable = [tidy(text) for text in texts_of(read_gold(labels, settings).usable)]
    new = sorted(set(usable) - sides.keys())
    dealt = dict(zip(new, deal_sides(new, SHARES, sides), strict=True)) if new else {}
    sides |= {text: side for text, side in dealt.items() if side}
    if missing := SHARES.keys() - {sides.get(text) for text in usable}:
        raise ConfliflowError(
            f"{labels} has too few different stories to fill the {min(missing)} split. Label more."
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
    for name in SHARES:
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
