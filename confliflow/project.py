"""A project: a folder with one `confliflow.toml`, and all the state that its runs leave."""

import dataclasses
import glob
import re
import tomllib
import typing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from confliflow.errors import ConfliflowError, suggest
from confliflow.files import Place, decode, is_locked
from confliflow.journal import Journal
from confliflow.operations import (
    AlertSettings,
    ComputeSettings,
    GateSettings,
    RetrainSettings,
    ScheduleSettings,
)
from confliflow.registry import Registry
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
from confliflow.store import Store

CODER = "coder"  # the task whose champion codes the published table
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

    @property
    def settings(self) -> LabelSettings:
        return LabelSettings(self.columns, self.text)


@dataclass(frozen=True)
class Config:
    """The project file. Each table is the settings of the stage of its name."""

    title: str = ""
    note: str = ""
    files: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    catalogue: CataloguePick | None = None
    labels: LabelFile | None = None
    crawl: CrawlSettings = CrawlSettings()
    extract: ExtractSettings = ExtractSettings()
    clean: CleanSettings = CleanSettings()
    filter: FilterSettings = FilterSettings()
    pretrain: PretrainSettings = PretrainSettings()
    propagate: PropagateSettings = PropagateSettings()
    train: TrainSettings = TrainSettings()
    predict: PredictSettings = PredictSettings()
    schedule: ScheduleSettings = ScheduleSettings()
    retrain: RetrainSettings = RetrainSettings()
    gate: GateSettings = GateSettings()
    alerts: AlertSettings = AlertSettings()
    compute: ComputeSettings = ComputeSettings()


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
    from pydantic import TypeAdapter, ValidationError

    path = Path(place) if Path(place).is_file() else Path(place) / PROJECT_FILE
    if not path.exists():
        raise ConfliflowError(f"{path} does not exist. `confliflow init {place}` writes one.")
    try:
        content = tomllib.loads(decode(path.read_bytes()))
        _refuse_unknown(content, Config, "")
        config = TypeAdapter(Config).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(str(part + 1 if isinstance(part, int) else part) for part in first["loc"])
        problem = re.sub(
            r"a valid tuple|a dictionary or an instance of \w+", _toml_word, first["msg"]
        )
        raise ConfliflowError(f"{path}: {name}: {problem}.") from None
    except (tomllib.TOMLDecodeError, RecursionError, ConfliflowError) as error:
        raise ConfliflowError(f"{path}: {error}") from None
    folder = path.parent.resolve()
    return Project(folder, _anchored(config, folder))


def _toml_word(match: re.Match[str]) -> str:
    return "a list in [brackets]" if "tuple" in match[0] else "a table"


def _refuse_unknown(content: Any, kind: Any, where: str) -> None:
    """pydantic can refuse unknown keys too, but cannot say what was meant."""
    for item in content if isinstance(content, list) else ():
        _refuse_unknown(item, kind, where)
    table = next(filter(dataclasses.is_dataclass, (kind, *typing.get_args(kind))), None)
    if table is None or not isinstance(content, dict):
        return
    fields = typing.get_type_hints(table)
    for key, value in content.items():
        if key not in fields:
            is_misplaced = where and key in ("title", "note", "files")
            hint = "Put it above the first [table]." if is_misplaced else suggest(key, fields)
            raise ConfliflowError(f"unknown setting {where + key!r}. {hint}")
        _refuse_unknown(value, fields[key], f"{where}{key}.")


def _anchored(config: Config, folder: Path) -> Config:
    """Paths in the file are relative to the project, wherever it is run from."""

    def anchor(path: Any) -> Any:
        return path and folder / Path(path).expanduser()

    base = anchor(config.pretrain.base)
    return replace(
        config,
        title=config.title or folder.name,
        labels=config.labels and replace(config.labels, file=anchor(config.labels.file)),
        filter=replace(
            config.filter,
            relevant=anchor(config.filter.relevant),
            irrelevant=anchor(config.filter.irrelevant),
        ),
        pretrain=replace(
            config.pretrain,
            base=str(base) if base and base.is_dir() else config.pretrain.base,
            general=anchor(config.pretrain.general),
        ),
    )
