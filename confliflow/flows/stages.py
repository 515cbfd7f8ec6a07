"""Each whole-corpus stage as the store sees it: the arguments it depends on, and its files.

Stages are imported when they run, so that a run with nothing to do never loads torch.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa

import confliflow
from confliflow.files import scratch_folder
from confliflow.flows.sharded import REJECTS, ROWS, embedder
from confliflow.flows.task import current_run, stage
from confliflow.preprocessing.shards import write_shards
from confliflow.registry import MODEL
from confliflow.settings import (
    CleanSettings,
    LabelSettings,
    PretrainSettings,
    PropagateSettings,
    TrainSettings,
)
from confliflow.tables import read_batches, table_writer, with_columns
from confliflow.tally import Tally

SCORES = "scores.json"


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


@stage(version=1)
def split(out: Path, labels: Path, settings: LabelSettings, seal: Path) -> Tally:
    from confliflow.preprocessing import splits

    return splits.split(labels, settings, seal, out)


@stage(version=1)
def guard(out: Path, corpus: Path, seal: Path) -> Tally:
    from confliflow.preprocessing.guard import guard

    return guard(corpus, seal, out / ROWS, out / REJECTS)


@stage(version=1)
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


@stage(version=1)
def train(
    out: Path,
    labels: Path,
    dev: Path,
    encoder: Path,
    columns: LabelSettings,
    settings: TrainSettings,
) -> Tally:
    return confliflow.train(labels, out / MODEL, columns, settings, dev=dev, base=encoder)


@stage(version=1)
def evaluate(
    out: Path, model: Path, train: Path, dev: Path, test: Path, columns: LabelSettings
) -> Tally:
    from confliflow.evaluation.evaluate import evaluate
    from confliflow.finetuning.baseline import predict_baseline

    confliflow.predict(model, test, out / "model.parquet")
    predict_baseline(train, dev, test, columns, out / "baseline.parquet")
    return evaluate(
        test, out / "model.parquet", out / "baseline.parquet", columns.columns, out / SCORES
    )


@stage(version=1)
def coded(out: Path, shards: list[Path], model_id: str) -> Tally:
    return _join(shards, out / ROWS, model_id=model_id)


@stage(version=1)
def drift(out: Path, coded: Path, known: Path, columns: LabelSettings) -> Tally:
    from confliflow.evaluation.drift import drift

    return drift(coded, known, columns.columns, out)


def _join(shards: list[Path], out: Path, **constants: str) -> Tally:
    with table_writer(out) as writer:
        for batch in (batch for shard in shards for batch in read_batches(shard)):
            columns = {name: pa.repeat(value, len(batch)) for name, value in constants.items()}
            writer.add(with_columns(batch, columns))
    return Tally(writer.rows, writer.rows)
