"""The stored pieces of an experiment. An arm's name is in no key, so renaming it runs nothing."""

import shutil
from pathlib import Path

import confliflow
from confliflow.experiment import Protocol
from confliflow.flows.sharded import ROWS
from confliflow.flows.task import stored
from confliflow.settings import (
    BaselineKind,
    LabelSettings,
    PropagateSettings,
    TrainSettings,
)
from confliflow.tally import Tally

# A stored encoder, or a name with the revision that it stood for.
Encoder = Path | tuple[str, str]


def _base(encoder: Encoder) -> str | Path:
    return encoder if isinstance(encoder, Path) else encoder[0]


@stored(version=1)
def deal(out: Path, labels: Path, columns: LabelSettings, protocol: Protocol, run: int) -> Tally:
    from confliflow.preprocessing.protocols import split_run

    return split_run(labels, columns, protocol, run, out)


@stored(version=1)
def guard(out: Path, corpus: list[Path], labels: list[Path], columns: LabelSettings) -> Tally:
    """Every labelled story is held back, since some run will test on it."""
    from confliflow.gold import read_gold
    from confliflow.preprocessing.guard import hold_back

    held_out = [text for path in labels for text in read_gold(path, columns).texts]
    return hold_back(corpus, held_out, out / ROWS, None)


@stored(version=1)
def propagate(
    out: Path,
    train: Path,
    pool: Path,
    encoder: Encoder,
    columns: LabelSettings,
    settings: PropagateSettings,
) -> Tally:
    return confliflow.propagate(train, pool, out / ROWS, columns, settings, base=_base(encoder))


@stored(version=1)
def cell(
    out: Path,
    sides: tuple[Path, Path, Path],
    columns: LabelSettings,
    baseline: BaselineKind | None,
    encoder: Encoder,
    settings: TrainSettings,
) -> Tally:
    """One arm on one split with one seed. Only its predictions are kept."""
    (train, dev, test), base = sides, _base(encoder)
    if baseline:
        return confliflow.baseline(
            train, test, out / ROWS, columns, baseline, settings, dev=dev, base=base
        )
    tally = confliflow.train(train, out / "model", columns, settings, dev=dev, base=base)
    confliflow.predict(out / "model", test, out / ROWS)
    shutil.rmtree(out / "model")
    return tally
