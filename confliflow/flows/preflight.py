"""Everything that can be checked before any long work."""

from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

from confliflow import hub
from confliflow.crawlers.archive import PAGE_KINDS
from confliflow.crawlers.catalogue import catalogue, sources_of
from confliflow.errors import ConfliflowError, suggest
from confliflow.files import find_files, kind_of
from confliflow.labels import read_labels
from confliflow.preprocessing.imports import IMPORT_KINDS, import_batches
from confliflow.preprocessing.keywords import load_keywords
from confliflow.preprocessing.splits import deal_labels
from confliflow.project import PROJECT_FILE, Project
from confliflow.settings import LabelSettings, Source, distinct_sources
from confliflow.tables import TABLE_KINDS, read_tables, texts_of

Stage = Literal[
    "crawl",
    "extract",
    "clean",
    "filter",
    "pretrain",
    "propagate",
    "train",
    "gate",
    "evaluate",
    "predict",
]
STAGES: tuple[str, ...] = get_args(Stage)


@dataclass(frozen=True)
class Inputs:
    sources: tuple[Source, ...] = ()
    tables: tuple[Path, ...] = ()
    pages: tuple[Path, ...] = ()
    columns: LabelSettings = LabelSettings()
    base_revision: str = ""


# What the caller of a flow has checked already, before it waited for Prefect to start.
checked: ContextVar[Inputs | None] = ContextVar("checked", default=None)


def preflight(project: Project, until: str = STAGES[-1], trains: bool = True) -> Inputs:
    """Resolve what the project names. Only a run that `trains` needs labels and an encoder."""
    if until not in STAGES:
        raise ConfliflowError(f"There is no stage {until!r}. {suggest(until, STAGES)}")
    config = project.config
    inputs = _corpus_inputs(project)
    load_keywords(config.filter)
    if not trains or STAGES.index(until) <= STAGES.index("filter"):
        return inputs
    if config.labels is None or not config.labels.file.exists():
        lack = f"{config.labels.file} does not exist" if config.labels else "There is no [labels]"
        raise ConfliflowError(f"{lack}. Add labels, or build the corpus with --until filter.")
    labels = read_labels(config.labels.file, config.labels.settings)
    if config.pretrain.general:
        read_tables(config.pretrain.general)
    if not config.pretrain.new_vocabulary:
        hub.check_mlm_head(config.pretrain.base)
    deal_labels(config.labels.file, config.labels.settings, project.seal)
    columns = LabelSettings(tuple(labels.columns))
    return replace(inputs, columns=columns, base_revision=hub.revision(config.pretrain.base))


def _corpus_inputs(project: Project) -> Inputs:
    config = project.config
    pick = config.catalogue
    picked = sources_of(catalogue(pick.countries, pick.kinds)) if pick else []
    files = find_files(project.files(), (*IMPORT_KINDS, *PAGE_KINDS))
    inputs = Inputs(
        distinct_sources([*config.sources, *picked]),
        tables=tuple(path for path in files if kind_of(path) in IMPORT_KINDS),
        pages=tuple(path for path in files if kind_of(path) in PAGE_KINDS),
    )
    has_text = bool(inputs.sources or inputs.pages)
    for path in inputs.tables:
        if kind_of(path) in TABLE_KINDS or not has_text:
            batches = import_batches(path, "", config.clean)
            # Reading the first batch checks the header and the dates.
            first = next(batches)
            has_text = has_text or any(texts_of(first)) or any(any(texts_of(b)) for b in batches)
    if not has_text:
        lack = "its files hold no text" if files else "it names no [[sources]] and no files"
        raise ConfliflowError(f"{project.folder / PROJECT_FILE}: the corpus is empty: {lack}.")
    return inputs
