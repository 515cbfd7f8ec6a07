"""The coder's side of retraining: its basis, what is kept with it, and its contest."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from confliflow.evaluation.gate import Marks
from confliflow.files import scratch_folder, short_hash
from confliflow.flows import sharded, stages
from confliflow.flows.cockpit import show_drift
from confliflow.flows.gatekeeping import challenge
from confliflow.flows.reasons import STORIES, Basis
from confliflow.flows.spread import map_stored
from confliflow.flows.stages import MODEL, REJECTS, ROWS
from confliflow.flows.task import Run, as_task
from confliflow.preprocessing.splits import seal_labels
from confliflow.project import CODER
from confliflow.registry import Model
from confliflow.settings import LabelSettings, PredictSettings
from confliflow.store import Artifact
from confliflow.tables import read_table, texts_of, with_columns, write_table
from confliflow.tally import Tally

TRAIN, DEV, GATE, TEST = (f"{side}.parquet" for side in ("train", "dev", "gate", "test"))
TRAINING_STAGES = ("split", "guard", "pretrain", "propagate", "train")


def split_labels(run: Run) -> Artifact:
    labels = run.project.config.labels
    assert labels is not None, "preflight refuses to train without labels"
    seal_labels(labels.file, labels.settings, run.project.seal)
    split = stages.split(labels.file, labels.settings, run.project.seal)
    champion = run.project.registry().champion()
    if champion and _columns(champion) == run.inputs.columns:
        _correct_test_rows(champion, split / TEST)
    return split


def basis_of(run: Run, split: Artifact, corpus: Path) -> Basis:
    config, columns = run.project.config, run.inputs.columns
    tables = {
        "labels": columns,
        "pretrain": (config.pretrain, run.inputs.base_revision),
        "propagate": config.propagate,
        "train": config.train,
        "gate": config.gate,
    }
    return Basis.of(
        {name: run.project.store.fingerprint(table) for name, table in tables.items()},
        _fingerprints(read_table([split / TRAIN, split / DEV]), columns.columns),
        corpus,
    )


def face_gate(run: Run, basis: Basis) -> None:
    """Enter the model that this run has trained."""
    done = {stage: run.artifacts[stage][0] for stage in TRAINING_STAGES}
    files = {
        MODEL: done["train"] / MODEL,
        "encoder": done["pretrain"] / MODEL,
        **{name: done["split"] / name for name in (TRAIN, DEV, GATE, TEST)},
        **{f"{stage}-{REJECTS}": done[stage] / REJECTS for stage in ("split", "guard")},
    }
    record = {
        "columns": run.inputs.columns.columns,
        "base": run.project.config.pretrain.base,
        "tallies": {stage: asdict(artifact.tally) for stage, artifact in done.items()},
    }

    def work() -> list[Artifact]:
        started = time.monotonic()
        challenge(run, CODER, basis, files, record, partial(_contest, run))
        tally = Tally(*[done["split"].tally.figures["gate"]] * 2)
        return [Artifact(run.project.registry().root, tally, time.monotonic() - started, False)]

    as_task("gate", work)


def evaluate(champion: Model) -> None:
    """Only a champion meets the test split, so nothing is ever chosen on it."""
    train, dev, test = (champion / name for name in (TRAIN, DEV, TEST))
    stages.evaluate(champion / MODEL, train, dev, test, _columns(champion))


def drift(run: Run) -> None:
    champion = run.project.registry().champion()
    assert champion is not None, "the corpus has just been coded"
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
    from confliflow.evaluation.marks import coder_marks
    from confliflow.stories.overlap import overlap_groups

    columns, gold = run.inputs.columns.columns, read_table(challenger / GATE)
    stories = overlap_groups(texts_of(gold))
    with scratch_folder(run.project.state / "gate", "contest") as folder:
        # Blank, or a champion that lacks a column would be marked on the gold that passed through.
        blank = {name: pa.nulls(len(gold), gold[name].type) for name in columns}
        write_table(folder / GATE, with_columns(gold.select(["text"]), blank))
        calls = [(m / MODEL, folder / GATE, PredictSettings()) for m in (champion, challenger)]
        coded = map_stored(sharded.code, calls, ["gate split, champion", "gate split, challenger"])
    old, new = (coder_marks(challenger / GATE, each / ROWS, columns, stories) for each in coded)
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
    cells = (texts_of(rows, name) for name in ("text", *sorted(columns)))
    return [short_hash(*row) for row in zip(*cells, strict=True)]
