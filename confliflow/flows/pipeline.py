"""The pipeline: three flows, and the steps that they are made of."""

from functools import partial
from typing import Any

from confliflow.flows import coder, corpus, sharded, stages
from confliflow.flows.conduct import conduct, project_flow
from confliflow.flows.gatekeeping import has_reason
from confliflow.flows.preflight import Stage
from confliflow.flows.stages import MODEL, ROWS
from confliflow.flows.task import Run
from confliflow.project import CODER


@project_flow
def full(project: str, until: Stage = "predict", force: bool = False) -> Any:
    """Crawl, retrain if there is a reason, and code.

    Args:
        project: The folder that holds confliflow.toml.
        until: Stop after this stage.
        force: Train a challenger even with no reason to. It must still pass the gate.
    """
    train = partial(train_coder, force=force)
    return conduct(project, [corpus.crawl, build_corpus, train, code_corpus, coder.drift], until)


@project_flow
def daily(project: str, crawl: bool = True) -> Any:
    """Crawl, and code the new articles with the champion. A fault in the labels cannot stop it.

    Args:
        project: The folder that holds confliflow.toml.
        crawl: Switch off to code only what has been crawled already.
    """
    first = [corpus.crawl] if crawl else []
    return conduct(project, [*first, build_corpus, code_corpus], trains=False)


@project_flow
def retrain(project: str, force: bool = False) -> Any:
    """Train a challenger if there is a reason. If it passes the gate, recode the corpus.

    Args:
        project: The folder that holds confliflow.toml.
        force: Train a challenger even with no reason to. It must still pass the gate.
    """
    train = partial(train_coder, force=force)
    return conduct(project, [build_corpus, train, code_corpus, coder.drift])


def build_corpus(run: Run) -> None:
    extracted = corpus.extract(run)
    cleaned = corpus.clean(run, [*run.inputs.tables, *extracted])
    relevant = corpus.keep_relevant(run, cleaned)
    stages.corpus(relevant)


def train_coder(run: Run, force: bool) -> None:
    run.reach("pretrain")
    config, columns, seal = run.project.config, run.inputs.columns, run.project.seal
    articles = run.artifacts["corpus"][0] / ROWS

    split = coder.split_labels(run)
    basis = coder.basis_of(run, split, articles)
    if not has_reason(run, CODER, basis, force):
        return
    trainable = stages.guard(articles, seal) / ROWS
    encoder = stages.pretrain(trainable, config.pretrain, run.inputs.base_revision) / MODEL
    labels = stages.propagate(split / coder.TRAIN, trainable, encoder, columns, config.propagate)
    stages.train(labels / ROWS, split / coder.DEV, encoder, columns, config.train)
    coder.face_gate(run, basis)


def code_corpus(run: Run) -> None:
    """Every row is coded by one model, so a new champion never looks like a change in violence."""
    run.reach("evaluate")
    champion = run.project.registry().champion()
    if champion is None:
        run.note("Nothing was coded, as there is no model yet. The retrain flow makes one.")
        return
    coder.evaluate(champion)
    coded = sharded.predict(champion / MODEL, run.artifacts["filter"], run.project.config.predict)
    stages.coded(coded, champion.id)
