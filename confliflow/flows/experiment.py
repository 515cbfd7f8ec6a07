"""The flow of `compare`: every arm on the same splits, each cell a stored task."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.artifacts import create_table_artifact
from prefect.runtime import flow_run

from confliflow import hub
from confliflow.evaluation.comparison import compare_arms
from confliflow.evaluation.comparison_tables import tables_of, write_results
from confliflow.evaluation.scored import read_scored
from confliflow.experiment import Arm, Experiment, load_experiment
from confliflow.flows import cells, stages
from confliflow.flows.cockpit import slug_of
from confliflow.flows.compare import project_of
from confliflow.flows.estimate import announce
from confliflow.flows.sharded import ROWS
from confliflow.flows.spread import connected, map_stored
from confliflow.flows.task import Run, current_run
from confliflow.gold import read_gold
from confliflow.journal import Outcome
from confliflow.preprocessing.protocols import SIDES
from confliflow.progress import log
from confliflow.settings import LabelSettings, TrainSettings
from confliflow.store import Artifact

Sides = tuple[Path, ...]


@flow(name="confliflow-compare", persist_result=False)
def experiment_flow(file: str, out: str, dry_run: bool = False) -> dict[str, Any]:
    """Run the experiment in `file`, and write its tables into the folder `out`."""
    # Dask is sent this function with every global that it names, and a ContextVar cannot travel.
    return _run(load_experiment(file), out, dry_run)


def _run(experiment: Experiment, out: str, dry_run: bool) -> dict[str, Any]:
    project = project_of(experiment, Path(out))
    project.store.begin("compare")
    with connected(experiment.compute.dask) as cluster:
        run = Run(project, Outcome(str(flow_run.id), "compare", {}), cluster=cluster)
        token = current_run.set(run)
        try:
            results = _results(experiment, dry_run)
        finally:
            current_run.reset(token)
    if not dry_run:
        write_results(results, Path(out))
        for name, table in zip(("scores", "differences"), tables_of(results), strict=False):
            rows = [dict(zip(table.header, row, strict=True)) for row in table.rows]
            create_table_artifact(rows, f"{slug_of(project)}-compare-{name}")
    return results


def _results(experiment: Experiment, dry_run: bool) -> dict[str, Any]:
    columns = read_gold(experiment.labels.file, experiment.labels.settings).columns
    splits = _splits(experiment)
    sides = [tuple(split / f"{side}.parquet" for side in SIDES) for split in splits]
    plan = announce(experiment, sides[0], _Cells(experiment, columns, sides, False).missing())
    if dry_run:
        return plan
    done = _Cells(experiment, columns, sides, True).run()
    runs = {
        name: [
            read_scored(test, cell / ROWS, columns.columns)
            for cell, (*_, test) in zip(own, sides, strict=True)
        ]
        for name, own in done.items()
    }
    train, test = (sum(split.tally.figures[side] for split in splits) for side in ("train", "test"))
    return compare_arms(experiment, runs, test / train) | {"plan": plan}


def _splits(experiment: Experiment) -> list[Artifact]:
    """A split for each run."""
    labels, protocol = experiment.labels, experiment.protocol
    # Only folds depend on how many runs there are, so adding a run leaves the others as they were.
    keyed = protocol if protocol.kind == "outlet" else replace(protocol, runs=None)
    numbers = range(protocol.count if protocol.resplits else 1)
    splits = map_stored(cells.deal, [(labels.file, labels.settings, keyed, n) for n in numbers])
    log.info("Labels: %s; %s", splits[0].tally, splits[0].tally.figures)
    return splits if protocol.resplits else splits * protocol.count


class _Cells:
    """Walks from the corpus to each cell. Unless it `builds`, it only looks in the store."""

    def __init__(
        self, experiment: Experiment, columns: LabelSettings, sides: Sequence[Sides], builds: bool
    ) -> None:
        self.experiment, self.columns, self.sides, self.builds = experiment, columns, sides, builds

    def missing(self) -> dict[str, tuple[int, bool]]:
        """For each arm, how many of its cells are still to run, and whether its encoder is."""
        return {
            arm.name: (
                sum(not (call and cells.cell.entry(*call).find()) for call in self._calls(arm)),
                self._encoder(arm) is None,
            )
            for arm in self.experiment.arms
        }

    def run(self) -> dict[str, list[Artifact]]:
        arms, count = self.experiment.arms, len(self.sides)
        calls = [call or () for arm in arms for call in self._calls(arm)]
        titles = [f"{arm.name}, run {number + 1}" for arm in arms for number in range(count)]
        done = map_stored(cells.cell, calls, titles)
        return {arm.name: done[n * count : (n + 1) * count] for n, arm in enumerate(arms)}

    def _calls(self, arm: Arm) -> list[tuple[Any, ...] | None]:
        """The arguments of the arm's cell in each run; None if an input is still to be built."""
        experiment, encoder = self.experiment, self._encoder(arm)
        trains: list[Path | None] = [train for train, *_ in self.sides]
        if arm.propagate:
            pool = self._guarded(experiment.pool or experiment.corpus)
            calls = [(t, pool, encoder, self.columns, experiment.propagate) for t in trains]
            trains = self._get(cells.propagate, calls, ROWS)
        return [
            (
                (train, dev, test),
                self.columns,
                None if arm.kind == "model" else arm.kind,
                encoder,
                self._settings(arm, number),
            )
            if train and encoder
            else None
            for number, (train, (_, dev, test)) in enumerate(zip(trains, self.sides, strict=True))
        ]

    def _settings(self, arm: Arm, number: int) -> TrainSettings:
        return replace(
            arm.train,
            seed=arm.train.seed + number * (arm.kind == "model"),  # baselines have no luck
            propagated="if-better" if arm.propagate == "if-better" else "always",
            keep_copies=self.experiment.protocol.keep_copies,
        )

    def _encoder(self, arm: Arm) -> cells.Encoder | None:
        if not arm.reads_encoder:
            return ("", "")
        revision = hub.revision(arm.base)
        if not arm.pretrain:
            return (arm.base, revision)
        settings = replace(self.experiment.pretrain, base=arm.base)
        call = (self._guarded(self.experiment.corpus), settings, revision)
        return self._get(stages.pretrain, [call], stages.MODEL)[0]

    def _guarded(self, corpus: Sequence[Path]) -> Path | None:
        labels, protocol = self.experiment.labels, self.experiment.protocol
        files = [path for path in (labels.file, protocol.dev, protocol.test) if path]
        return self._get(cells.guard, [(list(corpus), files, labels.settings)], ROWS)[0]

    def _get(self, work: Any, calls: Sequence[tuple[Any, ...]], name: str) -> list[Path | None]:
        if self.builds:
            return [artifact / name for artifact in map_stored(work, calls)]
        found = (None if None in call else work.entry(*call).find() for call in calls)
        return [artifact and artifact / name for artifact in found]
