"""Commands for the people who label."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

import confliflow
from confliflow.cli.options import (
    Base,
    CodebookFile,
    LabelColumns,
    LabelTable,
    OutTable,
    Tables,
    TextColumn,
)
from confliflow.errors import ConfliflowError
from confliflow.progress import log
from confliflow.settings import MINILM, LabelSettings, SampleSettings

app = Typer()


@app.command()
def sample(
    corpus: Tables,
    out: Annotated[Path, Option("--out", "-o", help="A table, or .json for Label Studio.")],
    size: Annotated[int, Option("--size", "-n", help="How many stories.")] = SampleSettings.size,
    labels: Annotated[Path | None, Option(help="The labels so far: a table, or a folder.")] = None,
    model: Annotated[Path | None, Option(help="A trained model, to ask for its doubts.")] = None,
    label: LabelColumns = None,
    text: Annotated[str, Option(metavar="COL", help="The text column of --labels.")] = "text",
    codebook: CodebookFile = None,
    base: Base = MINILM,
    candidates: Annotated[int, Option(help="Stories to pick from.")] = SampleSettings.candidates,
    audit: Annotated[
        bool, Option("--audit", help="Draw coded rows at random, for `panel`.")
    ] = False,
    seed: int = 0,
) -> None:
    """Pick what to label next. Stories are diverse at first, then uncertain."""
    if audit:
        if labels or model or len(corpus) > 1:
            raise ConfliflowError("An audit takes one coded table, and no --labels or --model.")
        log.info("%s", confliflow.draw_audit(corpus[0], out, size, label or (), seed=seed))
        return
    columns = LabelSettings(tuple(label or ()), text, codebook)
    settings = SampleSettings(size, candidates, seed)
    tally = confliflow.sample(corpus, out, columns, settings, labels=labels, model=model, base=base)
    log.info("%s; picked for %s, and a few at random", tally, tally.figures["picked_for"])


@app.command()
def codebook(
    labels: LabelTable,
    out: OutTable,
    label: LabelColumns = None,
    text: TextColumn = "text",
    rare: Annotated[int, Option(min=0, help="Group labels with fewer rows than this.")] = 25,
    base: Base = MINILM,
) -> None:
    """Draft a codebook from labels, with groups for the rare ones."""
    columns = LabelSettings(tuple(label or ()), text)
    tally = confliflow.draft_codebook(labels, out, columns, rare=rare, base=base)
    log.info("%(labels)d labels, %(grouped)d of them in suggested groups", tally.figures)
