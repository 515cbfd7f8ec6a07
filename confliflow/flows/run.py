"""Running a project once."""

from typing import TYPE_CHECKING

from confliflow.files import Place, locked
from confliflow.flows.preflight import STAGES, preflight
from confliflow.flows.server import prefect_api
from confliflow.project import load_project

if TYPE_CHECKING:
    from confliflow.flows.task import Run


def run(project: Place = ".", until: str = STAGES[-1]) -> "Run":
    """Run the pipeline up to and including `until`. Only what has changed is built."""
    loaded = load_project(project)
    with locked(loaded.state):
        preflight(loaded, until)  # here too, so that a mistake does not wait for Prefect
        with prefect_api(loaded.state / "prefect"):
            from confliflow.flows.pipeline import pipeline

            return pipeline(str(loaded.folder), until)
