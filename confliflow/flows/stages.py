"""Each whole-corpus stage as the store sees it: the arguments it depends on, and its files.

Stages are imported when they run, so that a run with nothing to do never loads torch.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import confliflow
from confliflow.files import scratch_folder, write_json
from confliflow.flows.sharded import REJECTS, ROWS, embedder
from confliflow.flows.task import current_run, stage, stored
from confliflow.preprocessing.shards import write_shards
from confliflow.registry import MODEL
from confliflow.settings import (
    CleanSettings,
    LabelSettings,
    PretrainSettings,
    PropagateSettings,
    TrainSettings,
)
from confliflow.tables import read_batches, read_tables, table_writer
from confliflow.tally import Tally

SCORES = "scores.json"
REVIEW = "review.json"


@stage(version=1)
def clean(out: Path, articles: list[Path], settings: CleanSettings, shard_rows: int) -> Tally:
    root = current_run.get().project.folder
    with scratch_folder(out / ROWS, "whole") as folder:
        tally = confliflow.clean(
            articles, folder / ROWS, settings, rejects=out / REJECTS, root=root
        )
        shards = write_shards(read_batches(folder / ROWS), shard_rows, out)
    return replace(tally, figures={**tally.figures, "shards": shards})


@stage(version=1)
def corpus(out: Path, shards: list[Path]) -> Tally:
    return _join(shards, out / ROWS)


@stored(version=1)
def split(out: Path, labels: Path, settings: LabelSettings, seal: Path) -> Tally:
    from confliflow.preprocessing import splits

    return splits.split(labels, settings, seal, out)


@stage(version=1)
def guard(out: Path, corpus: Path, seal: Path) -> Tally:
    from confliflow.preprocessing.guard import guard

    return guard(corpus, seal, out / ROWS, out / REJECTS)


@stored(version=1)
def pretrain(out: Path, corpus: Path, settings: PretrainSettings, base_revision: str) -> Tally:
    return confliflow.pretrain(corpus, out / MODEL, settings)


@stage(version=1)
def propagate(
    out: Path,
    train: Path,
    corpus: Path,
    encoder: Path,
    columns: LabelSettings,
    settings: PropagateSettings,
) -> Tally:
    by_shard = partial(embedder, encoder)
    return confliflow.propagate(train, corpus, out / ROWS, columns, settings, embedder=by_shard)


@stored(version=2)
def train(
    out: Path,
    labels: Path,
    dev: Path,
    encoder: Path | None,
    columns: LabelSettings,
    settings: TrainSettings,
) -> Tally:
    return confliflow.train(labels, out / MODEL, columns, settings, dev=dev, base=encoder or "")


@stored(version=1)
def evaluate(
    out: Path, model: Path, train: Path, dev: Path, test: Path, columns: LabelSettings
) -> Tally:
    from confliflow.evaluation.evaluate import evaluate
    from confliflow.evaluation.mistakes import review
    from confliflow.finetuning.diagnosis import diagnose

    sides = {"test": (test, out / "model.parquet"), "dev": (dev, out / "dev.parquet")}
    for rows, predicted in sides.values():
        confliflow.predict(model, rows, predicted)
    confliflow.baseline(train, test, out / "baseline.parquet", columns, dev=dev)
    diagnosis = diagnose(train, dev, columns) if columns.columns else {}  # tags have no columns
    write_json(out / REVIEW, review(sides, columns.columns) | diagnosis)
    return evaluate(*sides["test"], out / "baseline.parquet", columns.columns, out / SCORES)


@stage(version=1)
def coded(out: Path, shards: list[Path]) -> Tally:
    return _join(shards, out / ROWS)


@stage(version=1)
def drift(out: Path, coded: Path, known: Path, columns: LabelSettings) -> Tally:
    from confliflow.evaluation.drift import drift

    return drift(coded, known, columns.columns, out)


def _join(shards: list[Path], out: Path) -> Tally:
    with table_writer(out) as writer:
        for batch in read_tables(shards):
            writer.add(batch)
    return Tally(writer.rows, writer.rows)
