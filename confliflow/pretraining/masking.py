"""BERT's masked-language-model objective (Devlin et al. 2019, section 3.1)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from confliflow.modeling.encoder import encode
from confliflow.modeling.hardware import device
from confliflow.modeling.packing import SHAPE_STEP, pack

MASKED_SHARE = 0.15
UNMASKED = -100

Masked = tuple[np.ndarray, np.ndarray]  # what the model reads, and the answers


def mask(block: np.ndarray, tokenizer: Any, random: np.random.Generator) -> Masked:
    """Hide 15% of a block, and always at least one token: 80% masked, 10% random, 10% kept."""
    inner = len(block) - 2
    places = 1 + random.choice(inner, max(round(MASKED_SHARE * inner), 1), replace=False)
    answers = np.full_like(block, UNMASKED)
    answers[places] = block[places]
    draw = random.random(len(places))
    others = random.integers(len(tokenizer), size=len(places))
    shown = block.copy()
    shown[places] = np.select(
        [draw < 0.8, draw < 0.9], [tokenizer.mask_token_id, others], block[places]
    )
    return shown, answers


def count_masked(blocks: Sequence[Masked]) -> int:
    return sum(int((answers != UNMASKED).sum()) for _, answers in blocks)


def summed_loss(network: Any, blocks: Sequence[Masked]) -> Tensor:
    """Cross-entropy over the hidden tokens. Only they pass through the vocabulary-wide head."""
    answers = np.concatenate([answers for _, answers in blocks], dtype=np.int64)
    places = np.flatnonzero(answers != UNMASKED)
    # Place 0 is [CLS], which is never hidden, so the loss ignores this filler.
    places = np.pad(places, (0, -len(places) % (SHAPE_STEP // 4)))
    states = encode(network.base_model, pack([shown for shown, _ in blocks], device()))
    logits = _head(network, states[torch.from_numpy(places)])
    targets = torch.from_numpy(answers[places]).to(device())
    return functional.cross_entropy(logits, targets, ignore_index=UNMASKED, reduction="sum")


def _head(network: Any, states: Tensor) -> Tensor:
    if network.config.model_type == "distilbert":
        states = network.vocab_layer_norm(network.activation(network.vocab_transform(states)))
        return network.vocab_projector(states)
    return (network.cls if network.config.model_type == "bert" else network.lm_head)(states)
