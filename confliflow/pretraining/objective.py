"""The masked-language-model loss, computed for the hidden tokens only."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from confliflow.modeling.encoder import encode
from confliflow.modeling.hardware import add_up, device, mixed_precision, own_share, tokens_at_once
from confliflow.modeling.packing import by_tokens, pack
from confliflow.pretraining.masking import UNMASKED, Masked, count_masked

PLACES_STEP = 16  # as packing.SHAPE_STEP, for the hidden tokens
# On a CPU, the logits of this many words stay in the cache while they are worked on.
WORDS_AT_ONCE = {"cpu": 4096, "cuda": 65536}


def losses(network: Any, blocks: Sequence[Masked]) -> Iterator[Tensor]:
    """Parts that add up, over all processes, to the mean loss of a hidden token."""
    hidden, own = count_masked(blocks), own_share(blocks)
    for run in by_tokens([len(shown) for shown, _ in own], tokens_at_once()):
        yield _summed_loss(network, own[run]) / hidden


@torch.no_grad()
def mean_loss(network: Any, blocks: Sequence[Masked]) -> float | None:
    network.eval()
    with mixed_precision():
        total = sum(losses(network, blocks), torch.zeros((), device=device()))
    return add_up(total).item() if blocks else None


def _summed_loss(network: Any, blocks: Sequence[Masked]) -> Tensor:
    answers = np.concatenate([answers for _, answers in blocks], dtype=np.int64)
    places = np.flatnonzero(answers != UNMASKED)
    # Place 0 is [CLS], which is never hidden, so the loss ignores this filler.
    places = np.pad(places, (0, -len(places) % PLACES_STEP))
    batch = pack([shown for shown, _ in blocks], device())
    states = encode(network.base_model, batch, torch.from_numpy(places).to(device()))
    targets = torch.from_numpy(answers[places]).to(device())
    decoder = network.get_output_embeddings()
    return VocabularyLoss.apply(_transform(network, states), decoder.weight, decoder.bias, targets)


def _transform(network: Any, states: Tensor) -> Tensor:
    """The head, up to its last layer."""
    if network.config.model_type == "distilbert":
        return network.vocab_layer_norm(network.activation(network.vocab_transform(states)))
    if network.config.model_type == "bert":
        return network.cls.predictions.transform(states)
    return network.lm_head.layer_norm(torch.nn.functional.gelu(network.lm_head.dense(states)))


class VocabularyLoss(torch.autograd.Function):
    """A linear layer and summed cross-entropy, a slice of the vocabulary at a time.

    Done plainly, a 120,000-word vocabulary takes several fp32 copies of the logits and of the
    weights. Here the weights' gradient is added straight to the one that the loop keeps.
    """

    @staticmethod
    def forward(ctx: Any, states: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
        kind = states.device.type
        low = torch.get_autocast_dtype(kind) if torch.is_autocast_enabled(kind) else weight.dtype
        size, counts = WORDS_AT_ONCE[kind], targets != UNMASKED
        states, targets = states.to(low), targets.clamp(min=0)
        ctx.slices = []
        totals, right = [], torch.zeros(len(states), device=states.device)
        for start in range(0, len(weight), size):
            words = weight[start : start + size].to(low)
            logits = torch.addmm(bias[start : start + size].to(low), states, words.T)
            here = (targets >= start) & (targets < start + size)
            column = (targets - start).clamp(0, len(words) - 1)[:, None]
            right += logits.gather(1, column)[:, 0] * here
            totals.append(logits.float().logsumexp(1))
            ctx.slices.append((start, words, logits, column, here))
        total = torch.stack(totals).logsumexp(0)
        ctx.state = (states, weight, total, counts)
        return ((total - right) * counts).sum()

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor, None, Tensor, None]:
        states, weight, total, counts = ctx.state
        if weight.grad is None:
            weight.grad = torch.zeros_like(weight)
        to_states, to_bias = torch.zeros_like(states, dtype=torch.float32), []
        for start, words, logits, column, here in ctx.slices:
            errors = (
                (logits - total[:, None]).exp_().scatter_add_(1, column, -here[:, None].float())
            )
            errors = errors.mul_((scale * counts)[:, None]).to(states.dtype)
            to_states += errors @ words
            weight.grad[start : start + len(words)] += errors.T @ states
            to_bias.append(errors.sum(0))
        del ctx.slices
        return to_states, None, torch.cat(to_bias), None
