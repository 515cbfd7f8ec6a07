"""Commands for the state of a project, and its upkeep."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

import confliflow
from confliflow.cli.projects import ProjectFolder, show_outputs
from confliflow.files import locked

if TYPE_CHECKING:
    from confliflow.registry import Event, Registry

app = Typer()

Task = Annotated[str, Option(metavar="NAME", help="The task whose champion changes.")]
Recode = Annotated[bool, Option(help="Recode and publish now, or leave that to the next run.")]


@app.command()
def status(
    project: ProjectFolder = Path(),
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the champion, the last runs, and any problems."""
    from confliflow.project import load_project
    from confliflow.status import describe, status

    loaded = load_project(project)
    state, timezone = status(loaded), loaded.config.schedule.timezone
    print(json.dumps(state, indent=2) if as_json else describe(state, timezone))


@app.command()
def promote(
    project: ProjectFolder = Path(),
    model: Annotated[
        str | None, Option(metavar="ID", help="Or its start. By default, the last one trained.")
    ] = None,
    task: Task = "coder",
    recode: Recode = True,
) -> None:
    """Make a model the champion, whatever the gate said."""
    _change_champion(project, task, recode, lambda registry: registry.promote(model))


@app.command()
def rollback(project: ProjectFolder = Path(), task: Task = "coder", recode: Recode = True) -> None:
    """Go back to the champion before this one."""
    _change_champion(project, task, recode, lambda registry: registry.rollback())


@app.command()
def gc(
    project: ProjectFolder = Path(),
    dry_run: Annotated[bool, Option("--dry-run", help="Only say how much would go.")] = False,
) -> None:
    """Free disk space. Removes results that no flow uses, and refused models but the last."""
    from confliflow.garbage import collect_garbage
    from confliflow.project import load_project

    loaded = load_project(project)
    with locked(loaded.state):
        freed = collect_garbage(loaded, dry_run)
    print(f"{'Would free' if dry_run else 'Freed'} {freed / 1e6:,.1f} MB.")


def _change_champion(
    project: Path, task: str, recode: bool, change: Callable[["Registry"], "Event"]
) -> None:
    from confliflow.project import load_project

    loaded = load_project(project)
    with locked(loaded.state):
        event = change(loaded.registry(task))
    print(f"The champion is now {event.model}.", flush=True)
    if recode:
        show_outputs(confliflow.run(project, flow="daily", crawl=False))
