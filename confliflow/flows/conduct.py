"""What surrounds the steps of every flow: the lock, the checks, the journal and the alerts."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from typing import Any
from uuid import UUID

from prefect import flow, get_client
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.states import Completed, Crashed, State

from confliflow.errors import ConfliflowError, explain
from confliflow.files import is_locked, locked
from confliflow.flows.alerts import WEBHOOK_VARIABLE, alert
from confliflow.flows.preflight import STAGES, checked, preflight
from confliflow.flows.publish import publish
from confliflow.flows.spread import connected
from confliflow.flows.task import Arrived, Run, current_run
from confliflow.garbage import collect_garbage
from confliflow.journal import Outcome
from confliflow.processes import exit_with
from confliflow.progress import log, show_log
from confliflow.project import Project, load_project
from confliflow.status import KILLED

Step = Callable[[Run], None]


def project_flow(work: Callable[..., Any]) -> Any:
    """A flow whose first parameter is `project`, and whose body calls `conduct`."""
    return flow(
        name=f"confliflow-{work.__name__}",
        flow_run_name=lambda: f"{work.__name__} {datetime.now():%Y-%m-%d %H:%M}",
        on_crashed=[_report_crash],
        persist_result=False,
    )(work)


def conduct(
    folder: str, steps: Sequence[Step], until: str = STAGES[-1], trains: bool = True
) -> Run | State[Any]:
    """Call from a flow. Takes the steps up to the stage `until`, and publishes what they gave.

    A deployment's run waits for its turn, and cleans up after itself. A direct call does neither.
    """
    context = FlowRunContext.get()
    assert context and context.flow and context.flow_run, "only a flow can be conducted"
    flow_run, is_deployed = context.flow_run, context.flow_run.deployment_id is not None
    if is_deployed:
        exit_with(os.getppid())
        show_log()
    outcome = Outcome(str(flow_run.id), context.flow.fn.__name__, flow_run.parameters)
    project = _load(folder)
    if is_deployed and is_locked(project.state):
        log.info("Waiting for the run that is using the project")
    with locked(project.state, wait=-1) if is_deployed else locked(project.state):
        if is_deployed and _is_made_up_for(project, outcome, flow_run):
            return Completed(name="Skipped", message="A run has done this since it was due.")
        try:
            _bury_killed_runs(project)
            project.journal.write(outcome)
            run = _take_steps(_load(folder), outcome, steps, until, trains)  # it may have waited
            if is_deployed:
                log.info("gc freed %.0f MB", collect_garbage(project) / 1e6)
        except Exception as error:
            _fail(project, outcome, "Failed", explain(error))
            raise
        except BaseException:
            outcome.end("Cancelled")
            project.journal.write(outcome)
            raise
        outcome.end("Completed")
        project.journal.write(outcome)
    return run


def _take_steps(
    project: Project, outcome: Outcome, steps: Sequence[Step], until: str, trains: bool
) -> Run:
    inputs = checked.get() or preflight(project, until, trains)
    project.store.begin(outcome.flow)
    with ExitStack() as stack:
        cluster = stack.enter_context(connected(project.config.compute.dask))
        run = Run(project, outcome, inputs, until, cluster)
        stack.callback(current_run.reset, current_run.set(run))
        with suppress(Arrived):
            for step in steps:
                step(run)
        publish(run)
    if until == STAGES[-1]:
        project.store.finish(outcome.flow)
    return run


def _load(folder: str) -> Project:
    try:
        return load_project(folder)
    except ConfliflowError as error:
        alert(os.environ.get(WEBHOOK_VARIABLE, ""), folder, "failure", str(error))
        raise


def _is_made_up_for(project: Project, outcome: Outcome, flow_run: FlowRun) -> bool:
    """Of the runs that were missed, the first does the work of all.

    Prefect's concurrency limit would do as much, but a killed run keeps its slot.
    """
    due = flow_run.expected_start_time
    return due is not None and any(
        (each.flow, each.parameters, each.state) == (outcome.flow, outcome.parameters, "Completed")
        and datetime.fromisoformat(each.started) > due
        for each in project.journal.outcomes()
    )


def _fail(project: Project, outcome: Outcome, state: str, error: str) -> None:
    outcome.end(state, error)
    # The webhook comes first, as it needs no room on the disk.
    Run(project, outcome).alert("failure", f"The {outcome.flow} run {state.lower()}. {error}")
    project.journal.write(outcome)


def _bury_killed_runs(project: Project) -> None:
    """Whoever holds the lock knows that a run still marked as running is dead."""
    for outcome in project.journal.outcomes():
        if outcome.state == "Running":
            _fail(project, outcome, "Crashed", KILLED)
            with get_client(sync_client=True) as client, suppress(ObjectNotFound):
                state = client.read_flow_run(UUID(outcome.id)).state
                if state and not state.is_final():
                    client.set_flow_run_state(outcome.id, Crashed(message=KILLED), force=True)


def _report_crash(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """Prefect's hook for a run that died, so that the alert need not wait for the next run."""
    with suppress(ConfliflowError):  # a run that has the lock will do it
        project = load_project(flow_run.parameters["project"])
        with locked(project.state):
            _bury_killed_runs(project)
