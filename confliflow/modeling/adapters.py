"""The parallel residual adapters of Parolin et al. 2021, "3M-Transformers"."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from confliflow.modeling.encoder import layers_and_norms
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


@contextmanager
def attached(encoder: Any, adapters: nn.ModuleList, batch: Packed) -> Iterator[None]:
    """Eq. 2: each layer's adapter reads the layer's input, and adds to it before its last norm."""
    pending: list[Tensor] = []
    with ExitStack() as hooks:
        for (layer, norm), adapter in zip(layers_and_norms(encoder), adapters, strict=True):

            def read(_: nn.Module, inputs: tuple[Tensor], adapter: nn.Module = adapter) -> None:
                pending.append(adapter(inputs[0][0], batch))

            def add(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
                return inputs[0].index_add(1, batch.starts, pending.pop()[None].type_as(inputs[0]))

            hooks.enter_context(layer.register_forward_pre_hook(read))
            hooks.enter_context(norm.register_forward_pre_hook(add))
        yield
