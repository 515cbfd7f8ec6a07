"""The stages that work shard by shard, so that a run pays only for new articles."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

import confliflow
from confliflow.articles import sample_batches
from confliflow.files import scratch_folder
from confliflow.flows.spread import map_stored
from confliflow.flows.task import as_task, current_run, stored
from confliflow.preprocessing.shards import write_shards
from confliflow.settings import ExtractSettings, FilterSettings, PredictSettings, Source
from confliflow.store import Artifact
from confliflow.tables import in_batches, read_table, read_tables, texts_of, write_table
from confliflow.tally import Tally

ROWS = "rows.parquet"
REJECTS = "rejects.parquet"
VECTORS = "vectors.npy"


def shards_of(artifact: Artifact) -> list[Path]:
    return [artifact / name for name in artifact.tally.figures["shards"]]


@stored(version=1)
def extract(out: Path, shards: list[Path], source: Source, settings: ExtractSettings) -> Tally:
    from confliflow.crawlers.extract import extract_crawled

    root = current_run.get().project.folder
    return extract_crawled(shards, source, settings, out / ROWS, out / REJECTS, root)


@stored(version=1)
def extract_files(out: Path, pages: list[Path], settings: ExtractSettings) -> Tally:
    root = current_run.get().project.folder
    return confliflow.extract(pages, out / ROWS, settings, rejects=out / REJECTS, root=root)


@stored(version=1)
def filter(out: Path, articles: Path, settings: FilterSettings, packaged_lists: Path) -> Tally:
    return confliflow.filter_relevant(articles, out / ROWS, settings, rejects=out / REJECTS)


@stored(version=1)
def embed(out: Path, encoder: Path, texts: Path) -> Tally:
    from confliflow.modeling import vectors as modeling

    vectors = modeling.embed(encoder, texts_of(read_table(texts)))
    np.save(out / VECTORS, vectors)
    return Tally(len(vectors), len(vectors))


def embedder(encoder: Path, texts: Sequence[str]) -> np.ndarray:
    """`modeling.vectors.embed`, by shard."""
    project = current_run.get().project
    with scratch_folder(project.state / "texts", "embedding") as folder:
        calls = []
        for number, shard in enumerate(in_batches(texts, project.config.compute.shard_rows)):
            write_table(path := folder / f"{number}.parquet", pa.table({"text": shard}))
            calls.append((encoder, path))
        return np.vstack([np.load(artifact / VECTORS) for artifact in map_stored(embed, calls)])


@stored(version=1)
def code(out: Path, model: Path, rows: Path, settings: PredictSettings) -> Tally:
    return confliflow.predict(model, rows, out / ROWS, settings)


@stored(version=1)
def sample(out: Path, shards: list[Path], size: int, shard_rows: int) -> Tally:
    """Its tally counts only the rows left out. The others are counted as they are coded."""
    drawn, left = sample_batches(read_tables(shards), size)
    figures = {"shards": write_shards([drawn], shard_rows, out)}
    return Tally(left, 0, {"over max_articles": left}, figures)


def predict(model: Path, shards: list[Path], settings: PredictSettings, name: str) -> list[Path]:
    """The corpus's shards, as coded by `model`. `name` is that of the task."""
    shard_rows = current_run.get().project.config.compute.shard_rows

    def work() -> list[Artifact]:
        drawn = [sample(shards, settings.max_articles, shard_rows)] if settings.max_articles else []
        wanted, whole = shards_of(*drawn) if drawn else shards, replace(settings, max_articles=None)
        return [*drawn, *map_stored(code, [(model, shard, whole) for shard in wanted])]

    return [artifact / ROWS for artifact in as_task(name, work) if artifact.tally.rows_out]
