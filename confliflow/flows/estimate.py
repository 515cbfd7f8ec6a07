"""Roughly how long an experiment's new cells will take on this machine."""

import time
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from confliflow import hub
from confliflow.experiment import Arm, Experiment
from confliflow.progress import log
from confliflow.tables import read_table, texts_of

CHARACTERS_PER_TOKEN = 4
# The share of the best rate of matrix products that a whole step reaches.
EFFICIENCY = 0.5
SECONDS_TO_START = 5
BILSTM_WEIGHTS = 1e7  # it has 3 million, in slower kernels
USUAL_POOL = 5000


def announce(
    experiment: Experiment, sides: Sequence[Path], missing: Mapping[str, tuple[int, bool]]
) -> dict[str, Any]:
    """`missing` has each arm's number of new cells, and whether it needs pre-training first."""
    train, dev, test = (
        np.array([len(text) / CHARACTERS_PER_TOKEN + 2 for text in texts_of(read_table(side))])
        for side in sides
    )
    plan, pretrained = {}, set()
    for arm in experiment.arms:
        (count, pretrains), seconds = missing[arm.name], 0.0
        if count and arm.kind in ("model", "svm"):
            read = count * _tokens_read(experiment, arm, train, dev.sum(), test.sum())
            if pretrains and arm.base not in pretrained:
                read += 4 * _pretraining_tokens(experiment)
                pretrained.add(arm.base)
            seconds = 2 * _weights(arm) * read / (EFFICIENCY * _rate())
        plan[arm.name] = {"new_cells": count, "seconds": round(seconds + count * SECONDS_TO_START)}
        log.info("%s: %d new cells, about %s", arm.name, count, _clock(plan[arm.name]["seconds"]))
    log.info(
        "In all, about %s on this machine", _clock(sum(own["seconds"] for own in plan.values()))
    )
    return plan


def _tokens_read(
    experiment: Experiment, arm: Arm, train: np.ndarray, dev: float, test: float
) -> float:
    """Counted as for inference. A token of training costs three."""
    from confliflow.finetuning.recipes import recipe_of

    if arm.kind == "svm":
        return train.sum() + dev + test
    recipe = recipe_of(arm.train, None)
    epochs, _ = recipe.sized(train)
    passes = len(experiment.labels.columns or "1") if recipe.adapters in ("se", "pal") else 1
    amount = {False: 1, True: 2, "if-better": 3}[arm.propagate]
    pool = (experiment.propagate.max_articles or USUAL_POOL) * train.mean() * bool(arm.propagate)
    return passes * (epochs * (3 * amount * train.sum() + dev) + test) + pool


def _pretraining_tokens(experiment: Experiment) -> float:
    settings = experiment.pretrain
    return settings.tokens or (settings.steps or 1000) * settings.batch_tokens


def _weights(arm: Arm) -> float:
    if not arm.reads_encoder:
        return BILSTM_WEIGHTS
    layers, width = hub.shape(arm.base)
    return 12 * layers * width**2


@cache
def _rate() -> float:
    """Operations a second."""
    import torch

    from confliflow.modeling.hardware import device, mixed_precision, tokens_at_once

    left, right = (torch.randn(n, 768, device=device()) for n in (tokens_at_once(), 3072))
    times = []
    for _ in range(5):
        started = time.perf_counter()
        with mixed_precision():
            (left @ right.T)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * left.numel() * len(right) / min(times)


def _clock(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
