"""Running an experiment, after checking all that can be checked without Prefect."""

from pathlib import Path
from typing import Any

from confliflow import hub
from confliflow.errors import ConfliflowError
from confliflow.experiment import Experiment, load_experiment
from confliflow.files import Place, locked
from confliflow.flows.server import prefect_api
from confliflow.gold import read_gold
from confliflow.project import Config, Project
from confliflow.tables import read_tables


def compare(file: Place, out: Place | None = None, *, dry_run: bool = False) -> dict[str, Any]:
    """Run the cells that are new, and write the tables into `out`, by default beside `file`.

    With `dry_run`, only count those cells and estimate their time.
    """
    experiment, folder = load_experiment(file), results_folder(file, out)
    _check(experiment)
    project = project_of(experiment, folder)
    with locked(project.state), prefect_api(project.prefect):
        from confliflow.flows.experiment import experiment_flow

        return experiment_flow(str(Path(file).resolve()), str(folder), dry_run)


def results_folder(file: Place, out: Place | None) -> Path:
    return Path(out or Path(file).with_name(f"{Path(file).stem}-results")).resolve()


def project_of(experiment: Experiment, out: Path) -> Project:
    """An experiment keeps its store as a project does, in its results' folder."""
    return Project(out, Config(title=experiment.title, compute=experiment.compute))


def _check(experiment: Experiment) -> None:
    labels, protocol = experiment.labels, experiment.protocol
    files = filter(None, (labels.file, protocol.dev, protocol.test))
    are_spans = [read_gold(path, labels.settings) for path in files][0].labels is None  # noqa: RUF015
    for corpus in filter(None, (experiment.corpus, experiment.pool)):
        read_tables(corpus)
    for arm in experiment.arms:
        fits = ("model", "commonest") if are_spans else ("model", "tfidf", "svm")
        if arm.kind not in fits or (are_spans and arm.propagate):
            kind = "token" if are_spans else "document"
            raise ConfliflowError(f"The arm {arm.name!r} cannot learn from {kind} labels.")
        if arm.reads_encoder:
            (hub.check_mlm_head if arm.pretrain else hub.locate)(arm.base)
