"""An experiment file: the labels, how to split them, and the arms to compare."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from confliflow.errors import ConfliflowError, suggest
from confliflow.files import Place
from confliflow.operations import ComputeSettings
from confliflow.project import LabelFile
from confliflow.settings import (
    MINILM,
    BaselineKind,
    Metric,
    PretrainSettings,
    PropagateSettings,
    TrainSettings,
    at_least,
)
from confliflow.settings_file import read_settings

ProtocolKind = Literal["rounds", "seeds", "fixed", "time", "outlet"]
# Rounds are the 3M paper's and seeds the thesis's. Outlets are dealt to five folds.
USUAL_RUNS = {"rounds": 14, "seeds": 10, "fixed": 1, "time": 1, "outlet": 5}


@dataclass(frozen=True)
class Protocol:
    kind: ProtocolKind = "rounds"
    runs: int | None = None
    dev: Path | None = None  # of fixed splits, whose training file is the label file
    test: Path | None = None
    keep_copies: bool = False
    train_rows: int | None = None

    def __post_init__(self) -> None:
        at_least(self, runs=2 if self.resplits else 1, train_rows=1)
        if (self.kind == "fixed") != bool(self.test) or (self.dev and not self.test):
            raise ConfliflowError(
                'Fixed splits take kind = "fixed" and a `test` file, and no others do.'
            )

    @property
    def count(self) -> int:
        return self.runs or USUAL_RUNS[self.kind]

    @property
    def resplits(self) -> bool:
        """Whether each run has its own split. If not, runs differ only in their seed."""
        return self.kind in ("rounds", "outlet")


@dataclass(frozen=True)
class Arm:
    name: str
    kind: Literal["model", BaselineKind] = "model"
    base: str = MINILM
    pretrain: bool = False
    propagate: bool | Literal["if-better"] = False
    train: TrainSettings = TrainSettings()

    @property
    def reads_encoder(self) -> bool:
        return self.kind == "svm" or (self.kind == "model" and self.train.tagger != "bilstm")


@dataclass(frozen=True)
class Experiment:
    labels: LabelFile
    arms: tuple[Arm, ...]
    title: str = ""
    metric: Metric = "f1"
    # Pairs of arms' names, the second to be set against the first. Default: each against arm one.
    pairs: tuple[tuple[str, str], ...] = ()
    corpus: tuple[Path, ...] = ()  # to pre-train on, and to spread labels over
    pool: tuple[Path, ...] = ()  # to spread labels over instead
    protocol: Protocol = Protocol()
    pretrain: PretrainSettings = PretrainSettings()
    propagate: PropagateSettings = PropagateSettings()
    compute: ComputeSettings = ComputeSettings()

    def __post_init__(self) -> None:
        names = [arm.name for arm in self.arms]
        if not names or len(set(names)) < len(names):
            raise ConfliflowError("List the [[arms]], each under a name of its own.")
        for name in (name for pair in self.pairs for name in pair if name not in names):
            raise ConfliflowError(f"pairs: there is no arm {name!r}. {suggest(name, names)}")
        for arm in self.arms:
            if arm.propagate and arm.kind != "model":
                raise ConfliflowError(f"The arm {arm.name!r} is a baseline, which reads only gold.")
            if (arm.pretrain and not self.corpus) or (
                arm.propagate and not self.corpus + self.pool
            ):
                raise ConfliflowError(f"The arm {arm.name!r} needs a `corpus`.")

    @property
    def compared(self) -> tuple[tuple[str, str], ...]:
        return self.pairs or tuple((self.arms[0].name, arm.name) for arm in self.arms[1:])


def load_experiment(place: Place) -> Experiment:
    path = Path(place)
    if not path.is_file():
        raise ConfliflowError(f"{path}: no such file.")
    experiment = read_settings(path, Experiment)
    return replace(experiment, title=experiment.title or path.stem)
