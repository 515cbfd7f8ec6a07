"""Continual pre-training, as for ConfliBERT-Spanish (Yang 2023, chapter 4)."""

import itertools
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForMaskedLM

from confliflow import hub
from confliflow.files import (
    Place,
    Places,
    atomic_folder,
    beside,
    check_replaceable,
    scratch_folder,
    short_hash,
)
from confliflow.modeling.encoder import Windows, load_network
from confliflow.modeling.hardware import mixed_precision
from confliflow.modeling.loop import Plan, fit
from confliflow.modeling.packing import by_tokens
from confliflow.pretraining.blocks import Blocks, tokenize
from confliflow.pretraining.masking import Masked, count_masked, mask, summed_loss
from confliflow.settings import PretrainSettings
from confliflow.tables import read_tables
from confliflow.tally import Tally

FORMAT = 1
TOKENS_AT_ONCE = 4096


def pretrain(corpus: Places, out: Place, settings: PretrainSettings = PretrainSettings()) -> Tally:
    """Go on training `settings.base` on the corpus, and save it as a transformers model."""
    out = Path(out)
    check_replaceable(out)
    batches = read_tables(corpus)
    hub.check_mlm_head(settings.base)
    windows = Windows.load(settings.base, min(settings.length, settings.batch_tokens))
    with scratch_folder(out, "tokens") as folder:
        blocks, tally = tokenize(batches, windows, folder)
        network = load_network(settings.base, AutoModelForMaskedLM)
        schedule = list(itertools.islice(_batches(blocks, settings), settings.steps))

        def masked(numbers: np.ndarray, *seed: int) -> list[Masked]:
            random = np.random.default_rng(seed)
            return [mask(blocks[number], windows.tokenizer, random) for number in numbers]

        held_out = masked(blocks.held_out, 0)
        loss_before = _measure(network, held_out)
        revision = hub.revision(settings.base)
        plan = Plan(
            what="pre-training",
            steps=settings.steps,
            seed=settings.seed,
            learning_rate=lambda _: settings.learning_rate,
            losses=lambda step: _losses(network, masked(schedule[step], 1, settings.seed, step)),
            checkpoint=beside(out, "checkpoint"),
            fingerprint=short_hash(blocks.digest, revision, repr(settings)),
        )
        history = fit(network, plan)
    figures = {
        "tokens": sum(sum(blocks.lengths(batch)) for batch in schedule),
        "corpus_tokens": sum(blocks.lengths(blocks.training)),
        "loss_before": loss_before,
        "loss_after": _measure(network, held_out),
    }
    label = {"format": FORMAT, "kind": "encoder", "settings": asdict(settings), **figures}
    with atomic_folder(out, label | {"revision": revision, "corpus": blocks.digest}) as folder:
        network.save_pretrained(folder)
        windows.tokenizer.save_pretrained(folder)
    plan.checkpoint.unlink(missing_ok=True)
    return replace(tally, figures=figures | {"losses": history.losses})


def _batches(blocks: Blocks, settings: PretrainSettings) -> Iterator[np.ndarray]:
    """The blocks of each step, through the corpus in a new order each time."""
    random = np.random.default_rng(settings.seed)
    while True:
        order = random.permutation(blocks.training)
        yield from (order[run] for run in by_tokens(blocks.lengths(order), settings.batch_tokens))


def _losses(network: Any, blocks: list[Masked]) -> Iterator[Tensor]:
    """Parts that add up to the mean loss of a hidden token."""
    hidden = count_masked(blocks)
    for run in by_tokens([len(shown) for shown, _ in blocks], TOKENS_AT_ONCE):
        yield summed_loss(network, blocks[run]) / hidden


@torch.no_grad()
def _measure(network: Any, blocks: list[Masked]) -> float | None:
    network.eval()
    with mixed_precision():
        return sum(loss.item() for loss in _losses(network, blocks)) if blocks else None
