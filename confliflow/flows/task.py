"""The one task wrapper: a Prefect task whose only cache is the store."""

import functools
import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, State

from confliflow.flows.alerts import Kind, alert
from confliflow.flows.cockpit import showing_progress
from confliflow.flows.preflight import STAGES, Inputs
from confliflow.journal import Outcome
from confliflow.progress import log
from confliflow.project import Project
from confliflow.store import Artifact, Entry
from confliflow.tally import Tally

if TYPE_CHECKING:
    from prefect_dask import DaskTaskRunner

P = ParamSpec("P")


class Arrived(Exception):
    """The run has reached the stage that it was to stop after."""


@dataclass(frozen=True)
class Run:
    """A run of a project, and what its stages have given so far."""

    project: Project
    outcome: Outcome
    inputs: Inputs = Inputs()
    until: str = STAGES[-1]
    cluster: "DaskTaskRunner | None" = None
    artifacts: dict[str, list[Artifact]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<{self.outcome.flow} run of {self.project.folder}: {', '.join(self.artifacts)}>"

    def tally(self, stage: str) -> Tally:
        return Tally.combined([artifact.tally for artifact in self.artifacts[stage]])

    def note(self, text: str) -> None:
        """Say something in the log, and keep it for `status`."""
        log.info("%s", text)
        self.outcome.notes.append(text)

    def alert(self, kind: Kind, message: str) -> None:
        config = self.project.config
        if fault := alert(config.alerts.webhook, config.title, kind, message):
            self.outcome.notes.append(fault)

    def reach(self, stage: str) -> None:
        """End the run if `stage` lies beyond the one it was to stop after."""
        if stage in STAGES[STAGES.index(self.until) + 1 :]:
            raise Arrived


current_run: ContextVar[Run] = ContextVar("current_run")
# Not a parameter of its task: Prefect sends those to Dask with every task that it starts.
_stage_work: ContextVar[tuple[str, Callable[[], list[Artifact]]]] = ContextVar("stage_work")


def plain_task(work: Callable[..., Any], name: str, title: str) -> Task[..., Any]:
    # A string would be read as a template, and a title may hold an outlet's name.
    task = Task(
        work, name=name, task_run_name=lambda: title, cache_policy=NO_CACHE, persist_result=False
    )
    task.__name__ = name  # type: ignore[attr-defined]  # what Dask's dashboard shows
    return task


def as_task(name: str, work: Callable[[], list[Artifact]]) -> list[Artifact]:
    """Do a stage's work as a task. If the store had it all, the task's state is `Cached`."""
    run = current_run.get()
    run.reach(name)
    _stage_work.set((name, work))
    plain_task(_do_stage, name, name)(return_state=True).result()
    return run.artifacts[name]


def _do_stage() -> State[Any]:
    run, (name, work) = current_run.get(), _stage_work.get()
    with showing_progress():
        run.artifacts[name] = work()
    built = [artifact.seconds for artifact in run.artifacts[name] if not artifact.cached]
    if built:
        run.outcome.seconds[name] = round(sum(built), 2)
    log.info("%-10s %7s  %s", name, f"{sum(built):.0f} s" if built else "cached", run.tally(name))
    return Completed(name="Completed" if built else "Cached", message=str(run.tally(name)))


class Stored(Generic[P]):
    """A function that fills a folder, keyed on its name, a version and every other argument."""

    __name__: str

    def __init__(self, build: Callable[Concatenate[Path, P], Tally], version: int) -> None:
        functools.update_wrapper(self, build)
        self.build, self.version = build, version

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Artifact:
        entry = self.entry(*args, **kwargs)
        return entry.find() or self.fill(entry, *args, **kwargs)

    def entry(self, *args: P.args, **kwargs: P.kwargs) -> Entry:
        _, *named = inspect.signature(self.build).bind(None, *args, **kwargs).arguments.items()
        run = current_run.get()
        return run.project.store.entry(self.__name__, self.version, dict(named), run.outcome.flow)

    def fill(self, entry: Entry, *args: P.args, **kwargs: P.kwargs) -> Artifact:
        return entry.fill(lambda out: self.build(out, *args, **kwargs))

    def __reduce__(self) -> str:
        return self.__name__  # a worker imports it, so it must stand at the top of its module


def stored(version: int) -> Callable[[Callable[Concatenate[Path, P], Tally]], Stored[P]]:
    """Raise `version` whenever the same arguments would now give another result."""
    return lambda build: Stored(build, version)


def stage(version: int) -> Callable[[Callable[Concatenate[Path, P], Tally]], Callable[P, Artifact]]:
    """A `stored` function that is a task of its own."""

    def decorate(build: Callable[Concatenate[Path, P], Tally]) -> Callable[P, Artifact]:
        get = Stored(build, version)
        return lambda *args, **kwargs: as_task(build.__name__, lambda: [get(*args, **kwargs)])[0]

    return decorate
