"""The process that registers a project's deployments and starts their runs, one at a time."""

import asyncio
import os
import sys
from typing import Any

from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from confliflow import __version__
from confliflow.errors import ConfliflowError
from confliflow.flows import pipeline
from confliflow.flows.cockpit import slug_of
from confliflow.flows.server import check_server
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
    try:
        project = load_project(folder)
        check_server()
    except ConfliflowError as error:
        print(error, flush=True)
        sys.exit(1)
    # Another's server goes on scheduling when we are gone. Ours stops, and catches up at its start.
    runner = Runner("confliflow", limit=1, pause_on_shutdown=not int(is_own_server))
    for deployment in deployments(project):
        runner.add_deployment(deployment)
    print(flush=True)  # `serve` waits for one line: an error, or this empty one
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads that pipe from here on
    asyncio.run(runner.start())


if __name__ == "__main__":
    main()
