"""The pipeline."""

from collections.abc import Iterator

from prefect import flow

from confliflow.errors import ConfliflowError
from confliflow.flows import stages
from confliflow.flows.corpus import crawl_and_extract
from confliflow.flows.preflight import STAGES, Inputs, preflight
from confliflow.flows.publish import publish
from confliflow.flows.stages import MODEL, REJECTS, ROWS
from confliflow.flows.task import Run, current_run
from confliflow.preprocessing.keywords import LISTS
from confliflow.project import Project, load_project


@flow(name="confliflow", persist_result=False)
def pipeline(project: str, until: str = STAGES[-1]) -> Run:
    """Run the project in this folder, up to and including the stage `until`."""
    run = Run(load_project(project))
    token = current_run.set(run)
    try:
        for done in _stages(run.project, preflight(run.project, until)):
            if done == until:
                break
        publish(run)
    finally:
        current_run.reset(token)
    return run


def _stages(project: Project, inputs: Inputs) -> Iterator[str]:
    """Run the stages in order, yielding the name of each when it is done."""
    config = project.config

    extracted = yield from crawl_and_extract(project, inputs)

    articles = [*inputs.tables, *extracted]
    cleaned = stages.clean(articles, config.clean) if articles else None
    if cleaned is None or not cleaned.tally.rows_out:
        raise ConfliflowError("The corpus is empty: no source or file gave an article with text.")
    yield "clean"

    corpus = stages.filter(cleaned / ROWS, config.filter, LISTS)
    if not corpus.tally.rows_out:
        raise ConfliflowError(
            f"The corpus is empty: the filter kept none of {cleaned.tally.rows_out:,} articles. "
            f"Their hits are in {corpus / REJECTS}; the settings are under [filter]."
        )
    yield "filter"

    assert config.labels is not None, "preflight refuses these stages without labels"
    split = stages.split(config.labels.file, config.labels.settings, project.seal)
    train, dev, test = (split / f"{side}.parquet" for side in ("train", "dev", "test"))
    trainable = stages.guard(corpus / ROWS, project.seal) / ROWS

    encoder = stages.pretrain(trainable, config.pretrain, inputs.base_revision) / MODEL
    yield "pretrain"

    labels = stages.propagate(train, trainable, encoder, inputs.columns, config.propagate) / ROWS
    yield "propagate"

    model = stages.train(labels, dev, encoder, inputs.columns, config.train) / MODEL
    yield "train"

    stages.evaluate(model, train, dev, test, inputs.columns)
    yield "evaluate"

    stages.predict(model, corpus / ROWS, config.predict)
    yield "predict"
