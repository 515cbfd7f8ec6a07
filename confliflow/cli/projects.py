"""Commands for whole projects."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import confliflow
from confliflow.settings import DISTILMBERT

if TYPE_CHECKING:
    from confliflow.flows.task import Run

app = Typer()

ProjectFolder = Annotated[Path, Argument(metavar="[PROJECT]")]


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
    """Run the whole pipeline on a synthetic news site. It is served on loopback."""
    from confliflow.demo.project import run_demo

    show_outputs(run_demo(folder, base))


@app.command()
def run(
    project: ProjectFolder = Path(),
    until: Annotated[str, Option(metavar="STAGE", help="Stop after this stage.")] = "panel",
    flow: Annotated[
        str, Option(metavar="NAME", help="daily (crawl and code), retrain, or full for both.")
    ] = "full",
    force: Annotated[bool, Option("--force", help="Train even with no reason to.")] = False,
) -> None:
    """Run the pipeline, building only what has changed."""
    show_outputs(confliflow.run(project, until, flow, **({"force": True} if force else {})))


@app.command()
def serve(
    project: ProjectFolder = Path(),
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="On 127.0.0.1.")] = 4200,
) -> None:
    """Run the project on its schedules, with the Prefect UI."""
    confliflow.serve(project, port)


def show_outputs(run: "Run") -> None:
    from confliflow.flows.publish import CODED, REPORT

    out = run.project.output
    if "coded" in run.artifacts:
        print(f"Report:      {out / REPORT}\nCoded table: {out / CODED}")
    elif "corpus" in run.artifacts:
        print(f"Corpus: {out / 'corpus.parquet'}")
