"""The process that registers a project's deployments and starts their runs, one at a time."""

import asyncio
import os
import sys
from typing import Any

import httpx
from prefect import get_client
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.settings import PREFECT_API_REQUEST_TIMEOUT, temporary_settings
from prefect.types.entrypoint import EntrypointType

from confliflow import __version__
from confliflow.errors import ConfliflowError
from confliflow.flows import pipeline
from confliflow.flows.cockpit import slug_of
from confliflow.flows.server import START_SECONDS
from confliflow.operations import FLOWS
from confliflow.processes import exit_with
from confliflow.project import Project, load_project


def deployments(project: Project) -> list[Any]:
    schedule = project.config.schedule
    crons = {
        flow: Cron(cron, timezone=schedule.timezone) for flow, cron in schedule.crons().items()
    }
    return [
        getattr(pipeline, flow).to_deployment(
            f"{slug_of(project)}-{flow}",
            schedules=[crons[flow]] if flow in crons else [],
            parameters={"project": str(project.folder)},
            description=getattr(pipeline, flow).description.partition("\n")[0],
            version=__version__,
            entrypoint_type=EntrypointType.MODULE_PATH,  # so that no checkout is needed
        )
        for flow in FLOWS
    ]


def main() -> None:
    folder, parent, is_own_server = sys.argv[1:]
    exit_with(int(parent))
    url = os.environ["PREFECT_API_URL"]
    # Another's server goes on scheduling when we are gone. Ours stops, and catches up at its start.
    runner = Runner("confliflow", limit=1, pause_on_shutdown=not int(is_own_server))
    try:
        with (
            temporary_settings({PREFECT_API_REQUEST_TIMEOUT: START_SECONDS}),
            get_client(sync_client=True) as client,
        ):
            client.api_version()
    except (httpx.HTTPError, RuntimeError) as error:
        sys.exit(
            f"error: the Prefect server at {url} cannot be used ({type(error).__name__}). "
            "Check PREFECT_API_URL and PREFECT_API_AUTH_STRING."
        )
    try:
        project = load_project(folder)
    except ConfliflowError as error:
        sys.exit(f"error: {error}")
    for deployment in deployments(project):
        runner.add_deployment(deployment)
    print("ready", flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads that pipe from here on
    asyncio.run(runner.start())


if __name__ == "__main__":
    main()
