"""The one task wrapper: a Prefect task whose only cache is the store."""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, State

from confliflow.progress import log
from confliflow.project import Project
from confliflow.store import Artifact, Store
from confliflow.tally import Tally

P = ParamSpec("P")


@dataclass(frozen=True)
class Run:
    """A run of a project, and what its stages have given so far."""

    project: Project
    artifacts: dict[str, list[Artifact]] = field(default_factory=dict)
    alerts: list[str] = field(default_factory=list)

    @property
    def store(self) -> Store:
        return Store(self.project.state / "store", immutable=self.project.pages)

    def tally(self, stage: str) -> Tally:
        return Tally.combined([artifact.tally for artifact in self.artifacts[stage]])


current_run: ContextVar[Run] = ContextVar("current_run")


def as_task(name: str, work: Callable[[], list[Artifact]]) -> list[Artifact]:
    """Do a stage's work as a task. If the store had it all, the task's state is `Cached`."""
    run = current_run.get()

    @task(name=name, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)
    def stage_task() -> State[Any]:
        run.artifacts[name] = artifacts = work()
        is_cached = all(artifact.cached for artifact in artifacts)
        time = (
            "cached" if is_cached else f"{sum(a.seconds for a in artifacts if not a.cached):.0f} s"
        )
        log.info("%-10s %7s  %s", name, time, run.tally(name))
        return Completed(name="Cached" if is_cached else "Completed", message=str(run.tally(name)))

    stage_task(return_state=True).result()
    return run.artifacts[name]


def stored(
    version: int,
) -> Callable[[Callable[Concatenate[Path, P], Tally]], Callable[P, Artifact]]:
    """Key a function that fills a folder on its name, `version` and every other argument.

    Raise `version` whenever the same arguments would now give another result.
    """

    def decorate(build: Callable[Concatenate[Path, P], Tally]) -> Callable[P, Artifact]:
        def get(*args: P.args, **kwargs: P.kwargs) -> Artifact:
            _, *arguments = inspect.signature(build).bind(None, *args, **kwargs).arguments.items()
            return current_run.get().store.get(
                build.__name__, version, dict(arguments), lambda out: build(out, *args, **kwargs)
            )

        get.__name__ = build.__name__
        return get

    return decorate


def stage(version: int) -> Callable[[Callable[Concatenate[Path, P], Tally]], Callable[P, Artifact]]:
    """A `stored` function that is a task of its own."""

    def decorate(build: Callable[Concatenate[Path, P], Tally]) -> Callable[P, Artifact]:
        get = stored(version)(build)
        return lambda *args, **kwargs: as_task(build.__name__, lambda: [get(*args, **kwargs)])[0]

    return decorate
