"""The settings of a fine-tuning run: the user's, over a preset's, over what suits the data."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from torch import Tensor

from confliflow import hub
from confliflow.modeling.checkpoint import Checkpoint, History
from confliflow.modeling.encoder import layers_of
from confliflow.modeling.loop import Plan
from confliflow.modeling.windows import Windows
from confliflow.settings import AdapterForm, TrainPreset, TrainSettings

Batch = TypeVar("Batch")

SHORTEST_WINDOW, LONGEST_WINDOW = 64, 256
PAL_SPEEDUP = 2


@dataclass(frozen=True)
class Recipe:
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float = 1e-4  # for an encoder no larger than MiniLM; see `recipe_of`
    length: int | None = None
    adapters: AdapterForm = "one-pass"
    lexicon: bool = True
    # New weights start from nothing, and a few hundred labels give them few steps.
    head_speedup: float = 20
    # Frozen, the vocabulary stays aligned across languages, and most weights need no update.
    frozen_vocabulary: bool = True
    betas: tuple[float, float] = (0.9, 0.999)
    epsilon: float = 1e-8
    frozen_layers: int = 0
    adapters_only: bool = False
    seed: int = 0

    def freeze(self, encoder: Any) -> None:
        encoder.requires_grad_(not self.adapters_only)
        if self.frozen_vocabulary:
            encoder.get_input_embeddings().requires_grad_(False)
        if self.frozen_layers:
            lowest = [layer.whole for layer in layers_of(encoder)[: self.frozen_layers]]
            for part in (encoder.embeddings, *lowest):
                part.requires_grad_(False)

    def sized(self, costs: np.ndarray) -> tuple[int, int]:
        """Epochs and rows in a batch, for rows of so many tokens.

        Small sets need more passes: 20 for 200 sentences, and 2 for 1,000 articles.
        """
        epochs = min(max(round(min(2200 / math.sqrt(costs.sum()), 1e6 / costs.sum())), 2), 20)
        return self.epochs or epochs, self.batch_size or min(max(int(4096 / costs.mean()), 4), 16)

    def _rate(self, weight: str) -> float:
        # PAL changes every token through wide matrices, and diverges at the heads' rate.
        is_pal = self.adapters == "pal" and ".adapter." in weight
        speedup = min(self.head_speedup, PAL_SPEEDUP) if is_pal else self.head_speedup
        return self.learning_rate * (speedup if weight.startswith("heads") else 1)

    def plan(
        self,
        epochs: Sequence[Sequence[Batch]],
        tokens: Callable[[Batch], int],
        losses: Callable[[Batch], Iterator[Tensor]],
        validate: Callable[[], float],
        checkpoint: Checkpoint,
    ) -> Plan[Batch]:
        """Each epoch has as many batches, and dev scores the model after it."""
        return Plan(
            what="fine-tuning",
            seed=self.seed,
            batches=[batch for epoch in epochs for batch in epoch],
            steps=sum(map(len, epochs)),
            tokens=tokens,
            losses=losses,
            learning_rate=self._rate,
            betas=self.betas,
            epsilon=self.epsilon,
            checkpoint=checkpoint,
            validate=validate,
            validate_every=len(epochs[0]),
        )


AS_PUBLISHED = Recipe(length=512, lexicon=False, head_speedup=1, frozen_vocabulary=False)
PRESETS: dict[TrainPreset, Recipe] = {
    "default": Recipe(),
    # Parolin et al. 2021, section VI-A: batches of 4, accumulated 8 times.
    "3m": replace(
        AS_PUBLISHED, epochs=30, batch_size=32, learning_rate=1e-5, adapters="se", epsilon=1e-6
    ),
    "thesis": replace(AS_PUBLISHED, epochs=5, batch_size=16, learning_rate=5e-5, adapters="none"),
    # M'hamdi et al. 2019, section 3.4. Its rate of 0.01 is for the Bi-LSTM; it wrecks an encoder.
    "triggers": replace(AS_PUBLISHED, batch_size=32, learning_rate=5e-5, length=128, epsilon=1e-6),
}


def recipe_of(settings: TrainSettings, base: str | Path | None, **defaults: object) -> Recipe:
    """`defaults` replace the preset's values, and give way to the user's."""
    if base and settings.preset == "default":
        # Larger encoders diverge sooner. This gives the usual 5e-5 for BERT's size.
        size = math.prod(hub.shape(base)) / (12 * 384)
        defaults["learning_rate"] = Recipe.learning_rate / max(size, 1)
    given = {field.name: getattr(settings, field.name, None) for field in fields(Recipe)}
    chosen: Any = defaults | {name: value for name, value in given.items() if value is not None}
    return replace(PRESETS[settings.preset], **chosen)


def fitting_windows(base: str | Path, recipe: Recipe, texts: Sequence[str]) -> tuple[Windows, bool]:
    """Windows about as long as the labelled texts, and whether most of those need several."""
    windows = Windows.load(base, recipe.length or LONGEST_WINDOW)
    lengths = np.array([len(encoded) + 2 for encoded in windows.encode(texts)])
    if not recipe.length:
        usual = max(int(np.quantile(lengths, 0.99)) + 8, SHORTEST_WINDOW)
        windows = replace(windows, length=min(usual, windows.length))
    return windows, bool(np.mean(lengths > windows.length) > 0.5)


def history_figures(history: History) -> dict[str, Any]:
    best = max(history.dev_scores)
    return {
        "dev_f1": best,
        "dev_f1_by_epoch": history.dev_scores,
        "epoch": max(n for n, score in enumerate(history.dev_scores, 1) if score == best),
        "tokens": history.tokens,
    }
