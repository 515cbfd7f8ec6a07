"""The pipeline: three flows, and the steps that they are made of."""

from dataclasses import replace
from functools import partial
from typing import Any

from confliflow.flows import corpus, counting, models, sharded, stages
from confliflow.flows.conduct import conduct, project_flow
from confliflow.flows.gatekeeping import has_reason
from confliflow.flows.preflight import Stage
from confliflow.flows.stages import MODEL, ROWS
from confliflow.flows.task import Arrived, Run
from confliflow.project import CODER


@project_flow
def full(project: str, until: Stage = "panel", force: bool = False) -> Any:
    """Crawl, retrain if there is a reason, and code.

    Args:
        project: The folder that holds confliflow.toml.
        until: Stop after this stage.
        force: Train a challenger even with no reason to. It must still pass the gate.
    """
    train = partial(train_models, force=force)
    return conduct(
        project, [corpus.crawl, build_corpus, train, code_corpus, models.drift, count], until
    )


@project_flow
def daily(project: str, crawl: bool = True) -> Any:
    """Crawl, and code the new articles with the champion. A fault in the labels cannot stop it.

    Args:
        project: The folder that holds confliflow.toml.
        crawl: Switch off to code only what has been crawled already.
    """
    first = [corpus.crawl] if crawl else []
    return conduct(project, [*first, build_corpus, code_corpus, count], trains=False)


@project_flow
def retrain(project: str, force: bool = False) -> Any:
    """Train a challenger if there is a reason. If it passes the gate, recode the corpus.

    Args:
        project: The folder that holds confliflow.toml.
        force: Train a challenger even with no reason to. It must still pass the gate.
    """
    train = partial(train_models, force=force)
    return conduct(project, [build_corpus, train, code_corpus, models.drift, count])


def build_corpus(run: Run) -> None:
    extracted = corpus.extract(run)
    cleaned = corpus.clean(run, [*run.inputs.tables, *extracted])
    relevant = corpus.keep_relevant(run, cleaned)
    stages.corpus(relevant)
    corpus.write_coverage(run)


def train_models(run: Run, force: bool) -> None:
    """The coder, the tagger, or both."""
    run.reach("pretrain")
    config = run.project.config
    for task, split in models.split_labels(run).items():
        basis = models.basis_of(run, task, split)
        if not has_reason(run, task, basis, force):
            continue
        labels, encoder = split / models.TRAIN, models.pretrained_encoder(run, task)
        if task == CODER and encoder and config.train.propagated != "never":
            pool, columns = run.artifacts["guard"][0] / ROWS, run.inputs.columns[task]
            labels = stages.propagate(labels, pool, encoder, columns, config.propagate) / ROWS
        models.train(run, task, labels, split / models.DEV, encoder)
        models.face_gate(run, task, basis)


def code_corpus(run: Run) -> None:
    """Every row is coded by one model, so a new champion never looks like a change in violence."""
    run.reach("evaluate")
    champions, settings = run.project.champions(), run.project.config.predict
    if not champions:
        run.note("Nothing was coded, as there is no model yet. The retrain flow makes one.")
        raise Arrived
    for task, champion in champions.items():
        models.evaluate(task, champion)
    run.reach("predict")
    shards = [shard / ROWS for shard in run.artifacts["filter"] if shard.tally.rows_out]
    for task, champion in champions.items():
        shards = sharded.predict(champion / MODEL, shards, settings, models.named(task, "predict"))
        settings = replace(settings, max_articles=None)  # the tagger reads the coder's sample
    stages.coded(shards)


def count(run: Run) -> None:
    config, coded = run.project.config, run.artifacts["coded"][0] / ROWS
    last_pass = run.artifacts[models.named(list(run.project.champions())[-1], "predict")]
    counting.events([shard / ROWS for shard in last_pass if shard.tally.rows_out], config.events)
    counting.panel(coded, config.panel, run.project.output / corpus.COVERAGE)
