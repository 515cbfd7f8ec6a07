"""The `confliflow` command. Each subcommand imports its stage only when it runs."""

import logging
import sys

import typer

from confliflow import __version__
from confliflow.cli import corpus, events, labelling, models, projects, scores, sources, upkeep
from confliflow.errors import ConfliflowError, explain
from confliflow.processes import collect_seldom
from confliflow.progress import show_log

LIST_OPTIONS = ("--corpus", "--label")

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (projects, upkeep, sources, corpus, labelling, models, scores, events):
    app.add_typer(commands.app)


@app.callback(invoke_without_command=True)
def options(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    """Code news about political violence and organised crime: who did what, and where."""
    if version:
        print(__version__)
        raise typer.Exit


def repeat_list_options(arguments: list[str]) -> list[str]:
    """Turn `--corpus a b`, as a shell pattern gives it, into `--corpus a --corpus b`."""
    repeated: list[str] = []
    for argument in arguments:
        if len(repeated) > 1 and repeated[-2] in LIST_OPTIONS and not argument.startswith("-"):
            repeated.append(repeated[-2])
        repeated.append(argument)
    return repeated


def main() -> None:
    collect_seldom()
    show_log()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").disabled = True
    try:
        app(repeat_list_options(sys.argv[1:]), prog_name="confliflow")
    except (ConfliflowError, OSError) as error:
        sys.exit(f"error: {explain(error)}")
