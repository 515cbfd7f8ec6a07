"""Commands that train, apply and score models."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import confliflow
from confliflow.cli.options import (
    Base,
    LabelColumns,
    LabelTable,
    Length,
    MaxArticles,
    OutFolder,
    OutTable,
    Tables,
    TextColumn,
)
from confliflow.progress import log
from confliflow.settings import (
    MINILM,
    LabelSettings,
    PredictSettings,
    Preset,
    PretrainSettings,
    PropagateSettings,
    TrainSettings,
)

app = Typer()

SHOWN_SCORES = ("accuracy", "precision", "recall", "f1", "match_ratio", "micro_f1", "macro_f1")


@app.command()
def pretrain(
    corpus: Tables,
    out: OutFolder,
    base: Base = PretrainSettings.base,
    steps: Annotated[int | None, Option(help="Default limit: 1,000 steps or 2 epochs.")] = None,
    tokens: int | None = None,
    epochs: float | None = None,
    minutes: float | None = None,
    batch_tokens: Annotated[int, Option(help="Tokens in a step.")] = PretrainSettings.batch_tokens,
    length: Length = PretrainSettings.length,
    learning_rate: float = PretrainSettings.learning_rate,
    preset: Preset = PretrainSettings.preset,
    whole_words: Annotated[bool, Option("--whole-words", help="Mask whole words.")] = False,
    new_vocabulary: Annotated[
        int | None, Option(metavar="SIZE", help="Learn a vocabulary, and train from scratch.")
    ] = None,
    general: Annotated[
        Path | None, Option(help="A table of other text, to show forgetting.")
    ] = None,
    seed: int = 0,
) -> None:
    """Go on training a masked language model on a corpus. Run it again to resume."""
    settings = PretrainSettings(
        base=base,
        steps=steps,
        tokens=tokens,
        epochs=epochs,
        minutes=minutes,
        batch_tokens=batch_tokens,
        length=length,
        learning_rate=learning_rate,
        preset=preset,
        whole_words=whole_words,
        new_vocabulary=new_vocabulary,
        general=general,
        seed=seed,
    )
    tally = confliflow.pretrain(corpus, out, settings)
    log.info("%s; read %s tokens", tally, f"{tally.figures['tokens']:,}")
    for key, text in (("loss", "held-out stories"), ("general_loss", "general text")):
        if (before := tally.figures.get(f"{key}_before")) is not None:
            log.info(
                "Loss on %s: %.3f before, %.3f after", text, before, tally.figures[f"{key}_after"]
            )


@app.command()
def propagate(
    labels: LabelTable,
    corpus: Annotated[list[Path], Option(metavar="IN...", help="The unlabelled articles.")],
    out: OutTable,
    label: LabelColumns = None,
    text: Annotated[str, Option(metavar="COL", help="The text column of LABELS.")] = "text",
    base: Base = MINILM,
    neighbours: int = PropagateSettings.neighbours,
    min_confidence: float = PropagateSettings.min_confidence,
    max_articles: MaxArticles = None,
) -> None:
    """Spread labels to unlabelled articles, and write both kinds for `train`."""
    columns = LabelSettings(tuple(label or ()), text)
    settings = PropagateSettings(neighbours, min_confidence, max_articles)
    tally = confliflow.propagate(labels, corpus, out, columns, settings, base=base)
    log.info("%s", tally)
    log.info("%(gold)d gold, %(propagated)d propagated, %(not_reached)d not reached", tally.figures)


@app.command()
def train(
    labels: LabelTable,
    out: OutFolder,
    dev: Annotated[Path | None, Option(help="Picks the epoch. Default: 15% of LABELS.")] = None,
    text: TextColumn = "text",
    label: LabelColumns = None,
    base: Base = MINILM,
    epochs: int = TrainSettings.epochs,
    batch_size: int = TrainSettings.batch_size,
    learning_rate: float = TrainSettings.learning_rate,
    length: Length = TrainSettings.length,
    seed: int = 0,
) -> None:
    """Fine-tune an encoder with adapters. The form of the labels tells the task."""
    columns = LabelSettings(tuple(label or ()), text)
    settings = TrainSettings(epochs, batch_size, learning_rate, length, seed)
    tally = confliflow.train(labels, out, columns, settings, dev=dev, base=base)
    log.info("%s", tally)
    log.info("Kept epoch %(epoch)d, with F1 %(dev_f1).3f on %(dev_rows)d dev rows", tally.figures)


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A folder that `train` made.")],
    rows: Tables,
    out: OutTable,
    text: TextColumn = "text",
) -> None:
    """Code rows with a trained model: one output row for each input row, in order."""
    log.info("%s", confliflow.predict(model, rows, out, PredictSettings(), text=text))


@app.command()
def score(
    gold: Path,
    predicted: Path,
    label: LabelColumns = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with scores by label.")] = False,
) -> None:
    """Score predictions against gold labels."""
    scores = confliflow.score(gold, predicted, label or ())
    if as_json:
        print(json.dumps(scores, indent=2, ensure_ascii=False))
        return
    width = max(map(len, scores))
    print(" " * width + "".join(f"{name:>13}" for name in (*SHOWN_SCORES, "rows")))
    for name, of in scores.items():
        cells = ("-" if of[shown] is None else f"{of[shown]:.3f}" for shown in SHOWN_SCORES)
        skipped = f"  {of['rows_skipped']} rows skipped: empty on both sides" * bool(
            of["rows_skipped"]
        )
        print(name.ljust(width) + "".join(f"{cell:>13}" for cell in (*cells, of["rows"])) + skipped)
