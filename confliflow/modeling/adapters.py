"""The parallel residual adapters of Parolin et al. 2021, "3M-Transformers"."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from confliflow.modeling.encoder import encode, layers_of
from confliflow.modeling.packing import Packed

REDUCTION = 18


class SqueezeExcite(nn.Module):
    """Eq. 4 to 6: gate the pooled token by the mean of its text's tokens."""

    def __init__(self, width: int) -> None:
        super().__init__()
        narrow = max(width // REDUCTION, 1)
        self.reduce = nn.Linear(width, narrow, bias=False)
        self.expand = nn.Linear(narrow, width, bias=False)

    def forward(self, states: Tensor, batch: Packed) -> Tensor:
        gate = torch.sigmoid(self.expand(torch.relu(self.reduce(batch.means(states)))))
        return gate * states[batch.starts]


def pooled_states(encoder: Any, adapters: nn.ModuleList, batch: Packed) -> Tensor:
    """Eq. 2: each layer's adapter reads the layer's input, and adds to it before its last norm."""
    pending: list[Tensor] = []

    def read(adapter: nn.Module, _: nn.Module, inputs: tuple[Tensor]) -> None:
        pending.append(adapter(inputs[0][0], batch))

    def add(is_last: bool, _: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        states, change = inputs[0], pending.pop()[None].type_as(inputs[0])
        # The last layer keeps only the pooled tokens.
        return states + change if is_last else states.index_add(1, batch.starts, change)

    with ExitStack() as hooks:
        for layer, adapter in zip(layers_of(encoder), adapters, strict=True):
            adding = partial(add, adapter is adapters[-1])
            hooks.enter_context(layer.whole.register_forward_pre_hook(partial(read, adapter)))
            hooks.enter_context(layer.closing_norm.register_forward_pre_hook(adding))
        return encode(encoder, batch, batch.starts)
