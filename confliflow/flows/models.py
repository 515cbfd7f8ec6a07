"""Each task's side of retraining: its split and basis, what is kept with it, and its contest."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from confliflow import hub
from confliflow.evaluation.gate import Marks
from confliflow.files import scratch_folder, short_hash
from confliflow.flows import sharded, stages
from confliflow.flows.cockpit import show_drift
from confliflow.flows.gatekeeping import challenge
from confliflow.flows.reasons import STORIES, Basis
from confliflow.flows.spread import map_stored
from confliflow.flows.stages import MODEL, REJECTS, ROWS
from confliflow.flows.task import Run, Stored, as_task
from confliflow.preprocessing.splits import seal_labels
from confliflow.project import CODER
from confliflow.registry import Model
from confliflow.settings import LabelSettings, PredictSettings
from confliflow.store import Artifact
from confliflow.tables import read_table, texts_of, with_columns, write_table
from confliflow.tally import Tally

TRAIN, DEV, GATE, TEST = (f"{side}.parquet" for side in ("train", "dev", "gate", "test"))
TRAINING_STAGES = ("split", "guard", "pretrain", "propagate", "train")


def named(task: str, stage: str) -> str:
    """The coder's stages go by their plain names."""
    return stage if task == CODER else f"{task} {stage}"


def split_labels(run: Run) -> dict[str, Artifact]:
    """All tasks are sealed first, so that the leak guard knows the held-out rows of each."""
    project, splits = run.project, {}
    for labels, _ in project.config.tasks.values():
        seal_labels(labels.file, labels.settings, project.seal)
    for task, (labels, _) in project.config.tasks.items():
        splits[task] = _run(task, stages.split, labels.file, labels.settings, project.seal)
        champion = project.registry(task).champion()
        if champion and _columns(champion) == run.inputs.columns[task]:
            _correct_test_rows(champion, splits[task] / TEST)
    return splits


def basis_of(run: Run, task: str, split: Artifact) -> Basis:
    config, columns = run.project.config, run.inputs.columns[task]
    tables = {
        "labels": columns,
        "pretrain": (config.pretrain, run.inputs.base_revision),
        **({"propagate": config.propagate} if task == CODER else {}),
        "train" if task == CODER else "tagging": config.tasks[task][1],
        "gate": config.gate,
    }
    return Basis.of(
        {name: run.project.store.fingerprint(table) for name, table in tables.items()},
        _fingerprints(read_table([split / TRAIN, split / DEV]), columns.columns),
        run.artifacts["corpus"][0] / ROWS,
    )


def pretrained_encoder(run: Run, task: str) -> Path | None:
    """Both tasks start from one, except for a Bi-LSTM, which needs none."""
    config = run.project.config
    if task != CODER and config.tasks[task][1].tagger == "bilstm":
        return None
    if "guard" not in run.artifacts:
        trainable = stages.guard(run.artifacts["corpus"][0] / ROWS, run.project.seal) / ROWS
        if config.pretrain.steps != 0:
            _run(CODER, stages.pretrain, trainable, config.pretrain, run.inputs.base_revision)
    if config.pretrain.steps == 0:
        return hub.locate(config.pretrain.base)
    return run.artifacts["pretrain"][0] / MODEL


def train(run: Run, task: str, labels: Path, dev: Path, encoder: Path | None) -> None:
    run.reach("train")
    _, settings = run.project.config.tasks[task]
    _run(task, stages.train, labels, dev, encoder, run.inputs.columns[task], settings)


def face_gate(run: Run, task: str, basis: Basis) -> None:
    """Enter the model that this run has trained."""
    run.reach("gate")
    has_encoder = pretrained_encoder(run, task) is not None
    names = {
        stage: stage if has_encoder and stage in ("guard", "pretrain") else named(task, stage)
        for stage in TRAINING_STAGES
    }
    done = {stage: run.artifacts[name][0] for stage, name in names.items() if name in run.artifacts}
    files = {
        MODEL: done["train"] / MODEL,
        **({"encoder": done["pretrain"] / MODEL} if "pretrain" in done and task == CODER else {}),
        **{name: done["split"] / name for name in (TRAIN, DEV, GATE, TEST)},
        **{f"{s}-{REJECTS}": done[s] / REJECTS for s in ("split", "guard") if s in done},
    }
    base = run.project.config.pretrain.base
    # A report is passed around, and should not show where its author keeps things.
    base = f"{Path(base).name if Path(base).is_dir() else base} ({run.inputs.base_revision[:12]})"
    record = {
        "columns": run.inputs.columns[task].columns,
        "base": base if has_encoder else "no encoder",
        "tallies": {stage: asdict(artifact.tally) for stage, artifact in done.items()},
    }

    def work() -> list[Artifact]:
        started = time.monotonic()
        challenge(run, task, basis, files, record, partial(_contest, run))
        tally = Tally(*[done["split"].tally.figures["gate"]] * 2)
        return [Artifact(run.project.registry(task).root, tally, time.monotonic() - started, False)]

    as_task(named(task, "gate"), work)


def evaluate(task: str, champion: Model) -> None:
    """Only a champion meets the test split, so nothing is ever chosen on it."""
    sides = (champion / name for name in (TRAIN, DEV, TEST))
    _run(task, stages.evaluate, champion / MODEL, *sides, _columns(champion))


def _run(task: str, stage: Stored[...], *arguments: Any) -> Artifact:
    return as_task(named(task, stage.__name__), lambda: [stage(*arguments)])[0]


def drift(run: Run) -> None:
    if not (champion := run.project.champions().get(CODER)):
        return
    coded = run.artifacts["coded"][0] / ROWS
    figures = stages.drift(coded, champion / STORIES, _columns(champion)).tally.figures
    if "vocabulary" not in figures:
        return
    words = figures["vocabulary"]
    moved = [f"the vocabulary (towards {', '.join(words['rising'][:4])})"] * words["moved"] + [
        f"{rate['label']} ({rate['earlier']:.0%} to {rate['later']:.0%})"
        for rate in figures["labels"]
        if rate["moved"]
    ]
    run.note(f"Drift since the champion was trained: {'; '.join(moved) or 'none beyond chance'}.")
    show_drift(run.project, figures)


def _contest(run: Run, champion: Model, challenger: Model) -> tuple[Marks, Marks, np.ndarray]:
    from confliflow.evaluation.marks import marks_of
    from confliflow.stories.overlap import overlap_groups

    columns, gold = _columns(challenger).columns, read_table(challenger / GATE)
    stories = overlap_groups(texts_of(gold))
    with scratch_folder(run.project.state / "gate", "contest") as folder:
        # Blank, or a champion that lacks a column would be marked on the gold that passed through.
        blank = {name: pa.nulls(len(gold), gold[name].type) for name in columns}
        write_table(
            folder / GATE,
            with_columns(
                gold.select([name for name in ("text", "tokens") if name in gold.column_names]),
                blank,
            ),
        )
        calls = [(m / MODEL, folder / GATE, PredictSettings()) for m in (champion, challenger)]
        coded = map_stored(sharded.code, calls, ["gate split, champion", "gate split, challenger"])
    old, new = (marks_of(challenger / GATE, each / ROWS, columns, stories) for each in coded)
    earlier = set(_fingerprints(read_table(champion / GATE), _columns(champion).columns))
    is_new = [row not in earlier for row in _fingerprints(gold, _columns(champion).columns)]
    return old, new, np.bincount(stories, is_new) == 0


def _correct_test_rows(champion: Model, test: Path) -> None:
    """Take corrected labels, but no new rows: the champion may have read those in the corpus."""
    own, latest = read_table(champion / TEST), read_table(test)
    rows = latest.filter(pc.is_in(latest["text"], own["text"].combine_chunks()))
    if len(rows) and not rows.equals(own):
        write_table(champion / TEST, rows)


def _columns(model: Model) -> LabelSettings:
    return LabelSettings(tuple(model.record["columns"]))


def _fingerprints(rows: pa.Table, columns: Sequence[str]) -> list[str]:
    cells = (texts_of(rows, name) for name in ("text", *sorted(columns or ("spans", "tags"))))
    return [short_hash(*row) for row in zip(*cells, strict=True)]
