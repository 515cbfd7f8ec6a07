"""The parallel residual adapters of Parolin et al. 2021, "3M-Transformers"."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from confliflow.modeling.encoder import encode, layers_of
from confliflow.modeling.packing import Packed, packed_attention
from confliflow.settings import AdapterForm

REDUCTION = 18
PAL_WIDTH, PAL_HEADS = 204, 6


class SqueezeExcite(nn.Module):
    """Eq. 4 to 6: in each layer, gate the pooled token by the mean of its text's tokens."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        narrow = max(width // REDUCTION, 1)
        self.reduce = nn.ModuleList(nn.Linear(width, narrow, bias=False) for _ in range(layers))
        self.expand = nn.ModuleList(nn.Linear(narrow, width, bias=False) for _ in range(layers))

    def forward(self, layer: int, means: Tensor, pooled: Tensor) -> Tensor:
        return torch.sigmoid(self.expand[layer](torch.relu(self.reduce[layer](means)))) * pooled


class ProjectedAttention(nn.Module):
    """Eq. 3: narrow self-attention in each layer, between two projections that all layers share."""

    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.down = nn.Linear(width, PAL_WIDTH, bias=False)
        self.up = nn.Linear(PAL_WIDTH, width, bias=False)
        self.query_key_value = nn.ModuleList(
            nn.Linear(PAL_WIDTH, 3 * PAL_WIDTH, bias=False) for _ in range(layers)
        )
        nn.init.zeros_(self.up.weight)  # training starts from the encoder as it was

    def forward(self, layer: int, states: Tensor, batch: Packed) -> Tensor:
        joined = self.query_key_value[layer](self.down(states))
        query, key, value = joined.view(1, len(states), 3, PAL_HEADS, -1).permute(2, 0, 3, 1, 4)
        scaling = query.shape[-1] ** -0.5
        mixed, _ = packed_attention(self, query, key, value, None, packed=batch, scaling=scaling)
        return self.up(mixed[0].flatten(1))


def new_adapter(form: AdapterForm, width: int, layers: int) -> nn.Module:
    if form == "none":
        return nn.Identity()
    return (ProjectedAttention if form == "pal" else SqueezeExcite)(width, layers)


def pooled_states(encoder: Any, adapters: Sequence[nn.Module], batch: Packed) -> Tensor:
    """Sequences by adapters by width. Several SE adapters need a listener each in the batch."""
    if isinstance(adapters[0], nn.Identity):
        return encode(encoder, batch, batch.starts)[:, None].expand(-1, len(adapters), -1)
    if isinstance(adapters[0], ProjectedAttention):
        (adapter,) = adapters
        return _adapted(encoder, batch, batch.starts, partial(adapter, batch=batch))[:, None]
    places = batch.starts[:, None] + torch.arange(len(adapters), device=batch.starts.device)

    def excite(layer: int, states: Tensor) -> Tensor:
        # Autocast's casts would cost more than these small products do.
        with torch.autocast(states.device.type, enabled=False):
            means, pooled = batch.means(states), states[places].float().unbind(1)
            changes = [gate(layer, means, own) for gate, own in zip(adapters, pooled, strict=True)]
        return torch.stack(changes, 1).flatten(0, 1)

    return _adapted(encoder, batch, places.flatten(), excite).unflatten(0, places.shape)


def _adapted(
    encoder: Any, batch: Packed, places: Tensor, adapter: Callable[[int, Tensor], Tensor]
) -> Tensor:
    """Eq. 2: the adapter reads a layer's input, and adds to the layer before its last norm.

    It gives a change either for every token or for those at `places`, whose states are returned.
    """
    pending: list[Tensor] = []
    layers = layers_of(encoder)

    def read(layer: int, _: nn.Module, inputs: tuple[Tensor]) -> None:
        pending.append(adapter(layer, inputs[0][0]))

    def add(layer: int, _: nn.Module, inputs: tuple[Tensor]) -> Tensor:
        states, change = inputs[0], pending.pop()[None].type_as(inputs[0])
        if states.shape == change.shape:
            return states + change
        is_last = layer == len(layers) - 1  # which keeps only the tokens at `places`
        return states + change[:, places] if is_last else states.index_add(1, places, change)

    with ExitStack() as hooks:
        for number, layer in enumerate(layers):
            hooks.enter_context(layer.whole.register_forward_pre_hook(partial(read, number)))
            hooks.enter_context(layer.closing_norm.register_forward_pre_hook(partial(add, number)))
        return encode(encoder, batch, places)
