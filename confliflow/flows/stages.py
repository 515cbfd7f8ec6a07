"""Each stage as the store sees it: the arguments it depends on, and the files it leaves.

Stages are imported when they run, so that a run with nothing to do never loads torch.
"""

from pathlib import Path

import confliflow
from confliflow.flows.task import current_run, stage, stored
from confliflow.settings import (
    CleanSettings,
    ExtractSettings,
    FilterSettings,
    LabelSettings,
    PredictSettings,
    PretrainSettings,
    PropagateSettings,
    Source,
    TrainSettings,
)
from confliflow.tally import Tally

ROWS = "rows.parquet"
REJECTS = "rejects.parquet"
MODEL = "model"
SCORES = "scores.json"


def _project_folder() -> Path:
    return current_run.get().project.folder


@stored(version=1)
def extract(out: Path, shards: list[Path], source: Source, settings: ExtractSettings) -> Tally:
    from confliflow.crawlers.extract import extract_crawled

    return extract_crawled(shards, source, settings, out / ROWS, out / REJECTS, _project_folder())


@stored(version=1)
def extract_files(out: Path, pages: list[Path], settings: ExtractSettings) -> Tally:
    return confliflow.extract(
        pages, out / ROWS, settings, rejects=out / REJECTS, root=_project_folder()
    )


@stage(version=1)
def clean(out: Path, articles: list[Path], settings: CleanSettings) -> Tally:
    return confliflow.clean(
        articles, out / ROWS, settings, rejects=out / REJECTS, root=_project_folder()
    )


@stage(version=1)
def filter(out: Path, articles: Path, settings: FilterSettings, packaged_lists: Path) -> Tally:
    return confliflow.filter_relevant(articles, out / ROWS, settings, rejects=out / REJECTS)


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
    return confliflow.propagate(train, corpus, out / ROWS, columns, settings, base=encoder)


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
def predict(out: Path, model: Path, corpus: Path, settings: PredictSettings) -> Tally:
    return confliflow.predict(model, corpus, out / ROWS, settings)
