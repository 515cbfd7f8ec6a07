"""Which rows go into each step of fine-tuning, and what they cost the model."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from confliflow.components import Component
from confliflow.labels import Labels
from confliflow.modeling.coder import Coder
from confliflow.modeling.hardware import own_share, tokens_at_once
from confliflow.modeling.packing import by_tokens
from confliflow.modeling.windows import Text
from confliflow.settings import Loss
from confliflow.tables import column

FOCUS = 2  # gamma in Lin et al. 2017
# In each epoch, propagated rows may number and cost this many times the gold rows.
PROPAGATED_BUDGET = 1.0

Turn = tuple[tuple[int, ...], np.ndarray]  # the components of a pass, and the rows of its batch


@dataclass(frozen=True)
class Lesson:
    """What the training rows teach about one component."""

    component: Component
    targets: np.ndarray
    weights: np.ndarray  # 0 where the row was not coded

    @classmethod
    def of(cls, rows: Labels, component: Component) -> "Lesson":
        targets = component.targets(rows.table)
        confidence = np.array(column(rows.table, f"{component.name}_confidence"), np.float32)
        weights = np.where(rows.propagated, np.nan_to_num(confidence, nan=1), 1)
        return cls(component, targets, weights * ~np.isnan(targets).all(axis=1))

    def prior(self) -> Tensor:
        """Biases that start each label at its frequency."""
        share = (np.nansum(self.targets, 0) + 1) / ((~np.isnan(self.targets)).sum(0) + 2)
        prior = torch.tensor(share).float()
        return prior.log() if self.component.kind == "single" else prior.logit()

    def loss(self, logits: Tensor, rows: Sequence[int] | slice, kind: Loss) -> Tensor:
        """The sum over rows. Cells that were not coded add nothing."""
        targets = logits.new_tensor(self.targets[rows])
        if self.component.kind == "single":
            cells = functional.cross_entropy(logits, targets.nan_to_num(), reduction="none")[
                :, None
            ]
        else:
            cells = ~targets.isnan() * functional.binary_cross_entropy_with_logits(
                logits, targets.nan_to_num(), reduction="none"
            )
        if kind == "focal":
            cells = cells * (-cells).expm1().abs() ** FOCUS
        return cells.sum(1) @ logits.new_tensor(self.weights[rows])


def round_robin(
    passes: Sequence[tuple[int, ...]],
    lessons: Sequence[Lesson],
    is_propagated: np.ndarray,
    costs: np.ndarray,
    batch_size: int,
    random: np.random.Generator,
) -> list[Turn]:
    """One epoch. Passes take turns, with as many steps each. `costs` are the rows' tokens."""
    drawn = []
    for served in passes:
        coded = np.any([lessons[number].weights > 0 for number in served], axis=0)
        gold, spread = np.flatnonzero(coded & ~is_propagated), np.flatnonzero(coded & is_propagated)
        if len(spread):
            affordable = min(len(gold), costs[gold].sum() / costs[spread].mean())
            spread = random.permutation(spread)[: math.ceil(PROPAGATED_BUDGET * affordable)]
        drawn.append(random.permutation(np.r_[gold, spread]))
    size = max(map(len, drawn))
    batches = [np.array_split(np.resize(rows, size), -(-size // batch_size)) for rows in drawn]
    return [
        turn for cycle in zip(*batches, strict=True) for turn in zip(passes, cycle, strict=True)
    ]


def losses(
    coder: Coder, texts: Sequence[Text], lessons: Sequence[Lesson], kind: Loss, turn: Turn
) -> Iterator[Tensor]:
    """Parts that add up, over all processes, to the batch's mean loss."""
    served, batch = turn
    own = own_share(batch.tolist())
    for run in by_tokens([texts[row].tokens for row in own], tokens_at_once()):
        rows = list(own[run])
        windows = [len(texts[row].windows) for row in rows]
        logits = coder([texts[row] for row in rows], served)
        with torch.autocast(logits[0].device.type, enabled=False):
            parts = [
                lessons[number].loss(coder.design.pool(given, windows), rows, kind)
                for number, given in zip(served, logits, strict=True)
            ]
        yield torch.stack(parts).sum() / len(batch)
