"""A project: a folder with one `confliflow.toml`, and all the state that its runs leave."""

import glob
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from confliflow.errors import ConfliflowError
from confliflow.event_settings import EventSettings, PanelSettings
from confliflow.files import Place, is_locked
from confliflow.journal import Journal
from confliflow.operations import (
    AlertSettings,
    ComputeSettings,
    GateSettings,
    RetrainSettings,
    ScheduleSettings,
)
from confliflow.registry import Model, Registry
from confliflow.settings import (
    CleanSettings,
    CrawlSettings,
    ExtractSettings,
    FilterSettings,
    LabelSettings,
    PredictSettings,
    PretrainSettings,
    PropagateSettings,
    Source,
    TrainSettings,
)
from confliflow.settings_file import read_settings
from confliflow.store import Store

CODER, TAGGER = "coder", "tagger"  # the tasks, each with a champion of its own
PROJECT_FILE = "confliflow.toml"
TEMPLATE = Path(__file__).with_name("template.toml")


@dataclass(frozen=True)
class CataloguePick:
    countries: tuple[str, ...] = ()
    kinds: tuple[Literal["news", "ngo"], ...] = ()


@dataclass(frozen=True)
class LabelFile:
    file: Path
    columns: tuple[str, ...] = ()
    text: str = "text"
    codebook: Path | None = None

    @property
    def settings(self) -> LabelSettings:
        return LabelSettings(self.columns, self.text, self.codebook)


@dataclass(frozen=True)
class TagFile(LabelFile):
    train: TrainSettings = TrainSettings()


@dataclass(frozen=True)
class ProjectPanel(PanelSettings):
    audit: Path | None = None


@dataclass(frozen=True)
class Config:
    """The project file. Each table is the settings of the stage of its name."""

    title: str = ""
    note: str = ""
    files: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    catalogue: CataloguePick | None = None
    labels: LabelFile | None = None
    tagging: TagFile | None = None
    crawl: CrawlSettings = CrawlSettings()
    extract: ExtractSettings = ExtractSettings()
    clean: CleanSettings = CleanSettings()
    filter: FilterSettings = FilterSettings()
    pretrain: PretrainSettings = PretrainSettings()
    propagate: PropagateSettings = PropagateSettings()
    train: TrainSettings = TrainSettings()
    predict: PredictSettings = PredictSettings()
    events: EventSettings | None = None
    panel: ProjectPanel | None = None
    schedule: ScheduleSettings = ScheduleSettings()
    retrain: RetrainSettings = RetrainSettings()
    gate: GateSettings = GateSettings()
    alerts: AlertSettings = AlertSettings()
    compute: ComputeSettings = ComputeSettings()

    @property
    def tasks(self) -> dict[str, tuple[LabelFile, TrainSettings]]:
        """The labels and the settings of each model that the project trains."""
        coder = {CODER: (self.labels, self.train)} if self.labels else {}
        return coder | ({TAGGER: (self.tagging, self.tagging.train)} if self.tagging else {})


@dataclass(frozen=True)
class Project:
    folder: Path
    config: Config

    @property
    def pages(self) -> Path:
        return self.folder / "pages"

    @property
    def seal(self) -> Path:
        return self.folder / "sealed.json"

    @property
    def output(self) -> Path:
        return self.folder / "output"

    @property
    def state(self) -> Path:
        """What can be built again: the store, the journal and Prefect's database."""
        return self.folder / ".confliflow"

    @property
    def models(self) -> Path:
        return self.folder / "models"

    @property
    def store(self) -> Store:
        return Store(self.state / "store", self.pages, self.models)

    @property
    def journal(self) -> Journal:
        return Journal(self.state / "journal.json")

    @property
    def prefect(self) -> Path:
        return self.state / "prefect"

    @property
    def serving(self) -> Path:
        """Locked for as long as `confliflow serve` runs."""
        return self.state / "serve"

    def served_at(self) -> str | None:
        """The API address of the Prefect server that `confliflow serve` is using, if it runs."""
        address = self.serving / "address"
        return address.read_text() if is_locked(self.serving) and address.exists() else None

    def registry(self, task: str = CODER) -> Registry:
        return Registry(self.models / task)

    def champions(self) -> dict[str, Model]:
        """Of the tasks that the project file names; if it names none, of all."""
        found = {
            task: self.registry(task).champion() for task in self.config.tasks or (CODER, TAGGER)
        }
        return {task: champion for task, champion in found.items() if champion}

    def registries(self) -> dict[str, Registry]:
        logs = sorted(self.models.glob("*/log.json"))
        return {log.parent.name: self.registry(log.parent.name) for log in logs}

    def files(self) -> list[Path]:
        """What `files` names. Each entry is a file, a folder or a pattern."""
        found = []
        for entry in self.config.files:
            named = self.folder / Path(entry).expanduser()
            pattern = str(Path(entry).expanduser())
            matches = sorted(glob.glob(pattern, root_dir=self.folder, recursive=True))  # noqa: PTH207
            if not (named.exists() or matches):
                raise ConfliflowError(f"{self.folder / PROJECT_FILE}: no file matches {entry!r}.")
            found += [named] if named.exists() else [self.folder / match for match in matches]
        return list(dict.fromkeys(found))


def init_project(place: Place) -> Path:
    path = Path(place) / PROJECT_FILE
    if path.exists():
        raise ConfliflowError(f"{path} exists already. Edit it, or name another folder.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(TEMPLATE.read_bytes())
    return path


def load_project(place: Place) -> Project:
    path = Path(place) if Path(place).is_file() else Path(place) / PROJECT_FILE
    if not path.exists():
        raise ConfliflowError(f"{path} does not exist. `confliflow init {place}` writes one.")
    config, folder = read_settings(path, Config), path.parent.resolve()
    return Project(folder, replace(config, title=config.title or folder.name))
