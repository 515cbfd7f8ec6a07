"""Everything that can be checked before any long work."""

from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

from confliflow import hub
from confliflow.crawlers.archive import PAGE_KINDS
from confliflow.crawlers.catalogue import catalogue, sources_of
from confliflow.errors import ConfliflowError, suggest
from confliflow.files import find_files, kind_of
from confliflow.gold import read_gold
from confliflow.preprocessing.imports import IMPORT_KINDS, import_batches
from confliflow.preprocessing.keywords import load_keywords
from confliflow.preprocessing.splits import deal_labels
from confliflow.project import PROJECT_FILE, TAGGER, LabelFile, Project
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
    "events",
    "panel",
]
STAGES: tuple[str, ...] = get_args(Stage)


@dataclass(frozen=True)
class Inputs:
    sources: tuple[Source, ...] = ()
    tables: tuple[Path, ...] = ()
    pages: tuple[Path, ...] = ()
    columns: Mapping[str, LabelSettings] = field(default_factory=dict)  # of each task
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
    if config.panel and config.panel.audit:
        find_files(config.panel.audit, TABLE_KINDS)
    if not trains or STAGES.index(until) <= STAGES.index("filter"):
        return inputs
    missing = [labels.file for labels, _ in config.tasks.values() if not labels.file.exists()]
    if missing or not config.tasks:
        lack = f"{missing[0]} does not exist" if missing else "There is no [labels]"
        raise ConfliflowError(f"{lack}. Add labels, or build the corpus with --until filter.")
    columns = {task: _checked_labels(task, own, project) for task, (own, _) in config.tasks.items()}
    if config.pretrain.general:
        read_tables(config.pretrain.general)
    if not config.pretrain.new_vocabulary and config.pretrain.steps != 0:
        hub.check_mlm_head(config.pretrain.base)
    return replace(inputs, columns=columns, base_revision=hub.revision(config.pretrain.base))


def _checked_labels(task: str, labels: LabelFile, project: Project) -> LabelSettings:
    gold = read_gold(labels.file, labels.settings)
    if (gold.labels is None) != (task == TAGGER):
        kind, table = ("document", "labels") if gold.labels else ("token", "tagging")
        raise ConfliflowError(f"{labels.file} holds {kind} labels. Name it under [{table}].")
    deal_labels(labels.file, labels.settings, project.seal)
    return gold.columns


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
