"""Many pieces of like work, each a Prefect task: in this process, or on the project's Dask."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from confliflow.errors import ConfliflowError
from confliflow.flows.cockpit import showing_progress
from confliflow.flows.server import off_the_loop
from confliflow.flows.task import Run, Stored, current_run, plain_task
from confliflow.progress import log, track
from confliflow.store import Artifact

if TYPE_CHECKING:
    from prefect_dask import DaskTaskRunner

T = TypeVar("T")
CONNECT_SECONDS = 30


def map_stored(
    work: Stored[...], arguments: Iterable[Sequence[Any]], titles: Sequence[str] = ()
) -> list[Artifact]:
    """`work(*each)` for each of `arguments`, in order. Only what the store lacks becomes a task."""
    calls = [(work.entry(*each), *each) for each in arguments]
    titles = titles or [f"{number} of {len(calls)}" for number in range(1, len(calls) + 1)]
    found = [entry.find() for entry, *_ in calls]
    jobs = [
        (title, partial(work.fill, *call))
        for title, call, artifact in zip(titles, calls, found, strict=True)
        if artifact is None
    ]
    built = iter(spread(work.__name__, jobs))
    return [artifact or next(built) for artifact in found]


def spread(name: str, jobs: Sequence[tuple[str, Callable[[], T]]]) -> list[T]:
    """The result of each titled job, in order. Dask repeats a job whose worker has died."""
    run = current_run.get()
    light = Run(run.project, run.outcome)
    # Inside a partial, the arguments are spared Prefect's slow search for futures.
    tasks = [
        (plain_task(_call, f"{name} shard", f"{name} {title}"), partial(_do, light, job))
        for title, job in jobs
    ]
    if run.cluster is None:
        results: Iterable[T] = (task(job) for task, job in tasks)
    else:
        futures = [run.cluster.submit(task, {"job": job}) for task, job in tasks]
        results = (future.result() for future in futures)
    return list(track(results, name, "shards", len(jobs)))


def workers() -> int:
    cluster = current_run.get().cluster
    return max(len(cluster.client.nthreads()), 1) if cluster else 1


@contextmanager
def connected(address: str) -> Iterator["DaskTaskRunner | None"]:
    if not address:
        yield None
        return
    from distributed import KilledWorker
    from prefect_dask import DaskTaskRunner

    try:
        off_the_loop(lambda: asyncio.run(_greet(address)))
    except (OSError, ValueError):
        raise ConfliflowError(
            f"No Dask scheduler answers at {address}. Start it, or remove compute.dask."
        ) from None
    with DaskTaskRunner(address=address) as cluster:
        count = len(cluster.client.nthreads())
        log.info("Dask has %d workers%s", count, "" if count else ", so shards wait for one")
        try:
            yield cluster
        except KilledWorker:
            raise ConfliflowError(
                "One shard ended several Dask workers in turn, likely for lack of memory. "
                "Give them more, or lower compute.shard_rows."
            ) from None


async def _greet(address: str) -> None:
    """Dask's own client waits for ever on a port that is open but is not a scheduler's."""
    from distributed import Security
    from distributed.comm import connect

    arguments = Security().get_connection_args("client")
    (await asyncio.wait_for(connect(address, **arguments), CONNECT_SECONDS)).abort()


def _call(job: Callable[[], T]) -> T:
    return copy_context().run(job)


def _do(run: Run, job: Callable[[], T]) -> T:
    current_run.set(run)
    with showing_progress(check=partial(_stop_if_over, run)):
        return job()


def _stop_if_over(run: Run) -> None:
    """Dask cannot interrupt a task, so a task looks for itself whether its run was cancelled."""
    if any(each.id == run.outcome.id and each.ended for each in run.project.journal.outcomes()):
        raise ConfliflowError("The run that wanted this work has ended.")
