"""Running one of a project's flows once."""

from typing import TYPE_CHECKING, Any

from confliflow.errors import ConfliflowError, suggest
from confliflow.files import Place, locked
from confliflow.flows.preflight import STAGES, checked, preflight
from confliflow.flows.server import prefect_api
from confliflow.operations import FLOWS
from confliflow.project import load_project

if TYPE_CHECKING:
    from confliflow.flows.task import Run


def run(project: Place = ".", until: str = STAGES[-1], flow: str = "full", **more: Any) -> "Run":
    """Run a flow, building only what has changed. `more` holds its other parameters."""
    if flow not in FLOWS:
        raise ConfliflowError(f"There is no flow {flow!r}. {suggest(flow, FLOWS)}")
    if until != STAGES[-1]:
        more["until"] = until
    if flow != "full" and (extra := more.keys() - {"crawl" if flow == "daily" else "force"}):
        raise ConfliflowError(f"The {flow} flow takes no --{min(extra)}.")
    loaded = load_project(project)
    with locked(loaded.state):  # the flow locks too, but a mistake should not wait for Prefect
        token = checked.set(preflight(loaded, until, trains=flow != "daily"))
    try:
        with prefect_api(loaded.prefect, loaded.served_at()):
            from confliflow.flows import pipeline

            return getattr(pipeline, flow)(str(loaded.folder), **more)
    finally:
        checked.reset(token)
