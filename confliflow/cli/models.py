"""Commands that train and apply models."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import confliflow
from confliflow.cli.options import (
    Base,
    CodebookFile,
    Dev,
    KeepCopies,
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
    AdapterForm,
    BaselineKind,
    LabelSettings,
    Loss,
    PredictSettings,
    Preset,
    PretrainSettings,
    PropagatedUse,
    PropagateSettings,
    Scheme,
    TaggerForm,
    TrainPreset,
    TrainSettings,
)

app = Typer()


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
    codebook: CodebookFile = None,
    base: Base = MINILM,
    neighbours: int = PropagateSettings.neighbours,
    min_confidence: float = PropagateSettings.min_confidence,
    max_articles: MaxArticles = None,
) -> None:
    """Spread labels to unlabelled articles. Both kinds are written, for `train`."""
    columns = LabelSettings(tuple(label or ()), text, codebook)
    settings = PropagateSettings(neighbours, min_confidence, max_articles)
    tally = confliflow.propagate(labels, corpus, out, columns, settings, base=base)
    log.info("%s", tally)
    log.info("%(gold)d gold, %(propagated)d propagated, %(not_reached)d not reached", tally.figures)


@app.command()
def train(
    labels: LabelTable,
    out: OutFolder,
    dev: Dev = None,
    text: TextColumn = "text",
    label: LabelColumns = None,
    codebook: CodebookFile = None,
    base: Annotated[
        str, Option(metavar="MODEL", help="An encoder, or a trained model to go on from.")
    ] = MINILM,
    preset: Annotated[TrainPreset, Option(help="A paper's settings.")] = "default",
    epochs: Annotated[int | None, Option(help="Default: 2 to 20, by the amount of text.")] = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    length: Annotated[int | None, Option(help="The most tokens in a window of a text.")] = None,
    adapters: Annotated[AdapterForm | None, Option(help="Default: one-pass.")] = None,
    adapters_only: Annotated[bool, Option("--adapters-only", help="Freeze the encoder.")] = False,
    frozen_layers: Annotated[int | None, Option(help="Of the lowest, how many.")] = None,
    lexicon: Annotated[bool | None, Option(help="Let a linear model of words vote too.")] = None,
    loss: Loss = TrainSettings.loss,
    propagated: Annotated[
        PropagatedUse, Option(help="When to learn from propagated rows.")
    ] = TrainSettings.propagated,
    keep_copies: KeepCopies = False,
    scheme: Annotated[Scheme, Option(help="Which languages to learn from.")] = TrainSettings.scheme,
    source_language: str = TrainSettings.source_language,
    target_language: str | None = None,
    tagger: Annotated[TaggerForm, Option(help="For token labels.")] = TrainSettings.tagger,
    vectors: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Word vectors (.vec) for the Bi-LSTM.")
    ] = None,
    seed: int = 0,
) -> None:
    """Fine-tune a coder or a tagger. The form of the labels tells the task."""
    settings = TrainSettings(
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        length=length,
        seed=seed,
        preset=preset,
        adapters=adapters,
        lexicon=lexicon,
        loss=loss,
        frozen_layers=frozen_layers,
        adapters_only=adapters_only,
        propagated=propagated,
        keep_copies=keep_copies,
        scheme=scheme,
        source_language=source_language,
        target_language=target_language,
        tagger=tagger,
        vectors=tuple(vectors or ()),
    )
    columns = LabelSettings(tuple(label or ()), text, codebook)
    tally = confliflow.train(labels, out, columns, settings, dev=dev, base=base)
    log.info("%s", tally)
    log.info("Kept epoch %(epoch)d, with F1 %(dev_f1).3f on %(dev_rows)d dev rows", tally.figures)


@app.command()
def baseline(
    labels: LabelTable,
    rows: Annotated[Path, Argument(metavar="IN", help="The table to code.")],
    out: OutTable,
    kind: Annotated[
        BaselineKind | None, Option(help="Default: tfidf, or commonest for tags.")
    ] = None,
    dev: Dev = None,
    text: TextColumn = "text",
    label: LabelColumns = None,
    codebook: CodebookFile = None,
    base: Base = MINILM,
    keep_copies: KeepCopies = False,
) -> None:
    """Code rows in a simple way that fine-tuning has to beat."""
    columns = LabelSettings(tuple(label or ()), text, codebook)
    tally = confliflow.baseline(
        labels, rows, out, columns, kind, TrainSettings(keep_copies=keep_copies), dev=dev, base=base
    )
    log.info("%s", tally)


@app.command()
def align(
    source: Annotated[Path, Argument(help="Word vectors (.vec) to rotate.")],
    target: Annotated[Path, Argument(help="Word vectors whose space they should share.")],
    out: Annotated[Path, Option("--out", "-o", help="The .vec file to write.")],
    dictionary: Annotated[Path | None, Option(help="Pairs of words. Default: equal ones.")] = None,
) -> None:
    """Align two languages' word vectors, for the Bi-LSTM tagger."""
    tally = confliflow.align(source, target, out, dictionary=dictionary)
    log.info("Aligned %d words, starting from %d pairs", tally.rows_out, tally.figures["pairs"])


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A folder that `train` made.")],
    rows: Tables,
    out: OutTable,
    text: TextColumn = "text",
    int8: Annotated[bool, Option(help="8-bit products, where the processor has them.")] = True,
) -> None:
    """Code rows: one output row for each input row, in order. Run it again to resume."""
    log.info("%s", confliflow.predict(model, rows, out, PredictSettings(int8=int8), text=text))
