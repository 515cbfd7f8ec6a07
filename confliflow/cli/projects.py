"""Commands for whole projects."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import confliflow
from confliflow.settings import DISTILMBERT

if TYPE_CHECKING:
    from confliflow.flows.task import Run

app = Typer()


@app.command()
def init(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Write a commented project file."""
    from confliflow.project import init_project

    print(f"Name your sources and labels in {init_project(folder)}, then: confliflow run {folder}")


@app.command()
def demo(
    folder: Annotated[Path, Argument(metavar="[DIR]")] = Path("confliflow-demo"),
    base: Annotated[str, Option(metavar="MODEL", help="The encoder to start from.")] = DISTILMBERT,
) -> None:
    """Run the whole pipeline on a synthetic news site, served on loopback."""
    from confliflow.demo.project import run_demo

    _show(run_demo(folder, base))


@app.command()
def run(
    project: Annotated[Path, Argument(metavar="[PROJECT]")] = Path(),
    until: Annotated[str, Option(metavar="STAGE", help="Stop after this stage.")] = "predict",
) -> None:
    """Run the pipeline as a Prefect flow, building only what has changed."""
    _show(confliflow.run(project, until))


def _show(run: "Run") -> None:
    from confliflow.flows.publish import CODED, REPORT

    out = run.project.output
    if "predict" in run.artifacts:
        print(f"Report:      {out / REPORT}\nCoded table: {out / CODED}")
    elif "filter" in run.artifacts:
        print(f"Corpus: {out / 'corpus.parquet'}")
