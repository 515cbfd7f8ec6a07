"""Continual pre-training, as for ConfliBERT-Spanish (Yang 2023, chapter 4)."""

import itertools
import math
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForMaskedLM

from confliflow import hub
from confliflow.errors import ConfliflowError
from confliflow.files import Place, Places, atomic_folder, beside, check_replaceable, short_hash
from confliflow.modeling.checkpoint import Checkpoint
from confliflow.modeling.encoder import load_network
from confliflow.modeling.hardware import device, team
from confliflow.modeling.loop import Plan, fit
from confliflow.modeling.packing import ATTENTION
from confliflow.modeling.windows import Windows
from confliflow.pretraining.blocks import Blocks
from confliflow.pretraining.card import model_card
from confliflow.pretraining.corpus import prepare
from confliflow.pretraining.masking import Masked, Masker
from confliflow.pretraining.objective import losses, mean_loss
from confliflow.settings import PretrainSettings
from confliflow.tables import read_tables, texts_of
from confliflow.tally import Tally

FORMAT = 1
DEFAULT_STEPS, DEFAULT_EPOCHS = 1000, 2
MAX_MEASURED_BLOCKS = 80


@dataclass(frozen=True)
class Recipe:
    warmup: float
    weight_decay: float
    dropout: float


RECIPES = {
    # An epoch or two is too little to overfit, so dropout would only slow the learning.
    "default": Recipe(warmup=0.06, weight_decay=0.01, dropout=0.0),
    "thesis": Recipe(warmup=0.0, weight_decay=0.0, dropout=0.1),
}


def pretrain(corpus: Places, out: Place, settings: PretrainSettings = PretrainSettings()) -> Tally:
    """Go on training `settings.base` on the corpus, and save it as a transformers model."""
    if settings.steps == 0:
        raise ConfliflowError("steps is 0, so there is nothing to pre-train. Use the base itself.")
    out = Path(out)
    check_replaceable(out)
    read_tables(corpus)  # a missing column should not wait for a download
    general = next(read_tables(settings.general)) if settings.general else None
    if not settings.new_vocabulary:
        hub.check_mlm_head(settings.base)
    revision = hub.revision(settings.base)
    prepared = prepare(corpus, beside(out, "tokens"), settings, revision)
    blocks, windows, recipe = prepared.blocks, prepared.windows, RECIPES[settings.preset]
    network = _network(settings, windows.tokenizer, recipe)

    probes = {"loss": _fixed_masks([blocks[number] for number in blocks.held_out], windows)}
    if general is not None:
        texts = [text for text in texts_of(general) if text.strip()]
        probes["general_loss"] = _fixed_masks([w for text in windows(texts) for w in text], windows)
    figures: dict[str, Any] = {
        f"{name}_before": mean_loss(network, p) for name, p in probes.items()
    }

    mask = Masker(windows.tokenizer, settings.whole_words)

    def masked_losses(batch: tuple[int, np.ndarray]) -> Iterator[torch.Tensor]:
        random = np.random.default_rng((settings.seed, batch[0]))
        return losses(network, [mask(blocks[number], random) for number in batch[1]])

    plan = Plan(
        what="pre-training",
        seed=settings.seed,
        batches=enumerate(blocks.batches(settings.batch_tokens, settings.seed)),
        tokens=lambda batch: int(blocks.lengths(batch[1]).sum()),
        losses=masked_losses,
        learning_rate=lambda _: settings.learning_rate,
        checkpoint=Checkpoint(
            beside(out, "checkpoint"), short_hash(prepared.digest, revision, repr(settings))
        ),
        steps=_steps(blocks, settings),
        seconds=settings.minutes and 60 * settings.minutes,
        warmup=recipe.warmup,
        weight_decay=recipe.weight_decay,
    )
    history = fit(network, plan)

    figures |= {f"{name}_after": mean_loss(network, probe) for name, probe in probes.items()}
    if not math.isfinite(figures["loss_after"] or 0):
        raise ConfliflowError("pre-training: the loss is not finite. Lower the learning rate.")
    figures |= {
        "steps": len(history.losses),
        "tokens": history.tokens,
        "corpus_tokens": int(blocks.lengths(blocks.training).sum()),
    }
    team().wait_for_everyone()
    if team().is_main_process:
        shown = asdict(settings) | {"general": settings.general and Path(settings.general).name}
        record = {
            "settings": shown,
            "revision": revision,
            "corpus_digest": prepared.digest,
            **figures,
        }
        with atomic_folder(out, {"format": FORMAT, "kind": "encoder", **record}) as folder:
            network.save_pretrained(folder)
            windows.tokenizer.save_pretrained(folder)
            (folder / "README.md").write_text(model_card(record), "utf-8")
        plan.checkpoint.path.unlink(missing_ok=True)
        shutil.rmtree(beside(out, "tokens"))
    return replace(prepared.tally, figures=figures | {"losses": history.losses})


def _network(settings: PretrainSettings, tokenizer: Any, recipe: Recipe) -> Any:
    torch.manual_seed(settings.seed)
    if settings.new_vocabulary:
        config = AutoConfig.from_pretrained(
            hub.locate(settings.base),
            vocab_size=len(tokenizer),
            pad_token_id=tokenizer.pad_token_id,
        )
        network = AutoModelForMaskedLM.from_config(
            config, dtype=torch.float32, attn_implementation=ATTENTION
        ).to(device())
    else:
        network = load_network(settings.base, AutoModelForMaskedLM)
    for module in network.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = recipe.dropout
    # A batch touches few of the words, and their rows are added to the gradient that is there.
    network.get_input_embeddings().sparse = True
    return network


def _fixed_masks(blocks: list[np.ndarray], windows: Windows) -> list[Masked]:
    """The same masks whatever the seed and the way of masking, so that runs can be compared."""
    random, mask = np.random.default_rng(0), Masker(windows.tokenizer)
    sample = random.permutation(len(blocks))[:MAX_MEASURED_BLOCKS]
    return [mask(blocks[number], random) for number in sample if len(blocks[number]) > 2]


def _steps(blocks: Blocks, settings: PretrainSettings) -> int | None:
    """The step at which the first of the limits on steps, tokens and epochs is reached."""
    if not (settings.steps or settings.tokens or settings.epochs or settings.minutes):
        settings = replace(settings, steps=DEFAULT_STEPS, epochs=DEFAULT_EPOCHS)
    by_epochs = (settings.epochs or math.inf) * blocks.lengths(blocks.training).sum()
    limit = min(settings.tokens or math.inf, by_epochs)
    if limit == math.inf:
        return settings.steps
    batches = itertools.islice(blocks.batches(settings.batch_tokens, settings.seed), settings.steps)
    read = itertools.accumulate(blocks.lengths(batch).sum() for batch in batches)
    return next((step for step, tokens in enumerate(read, 1) if tokens >= limit), settings.steps)
