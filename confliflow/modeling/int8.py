"""Inference with 8-bit matrix products, which run at twice the rate of bf16 on a CPU."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import lru_cache, partial
from typing import Any

import torch
from torch import Tensor, nn

from confliflow.modeling.encoder import encode, layers_of
from confliflow.modeling.hardware import has_fast_bf16, has_fast_int8
from confliflow.modeling.packing import pack
from confliflow.modeling.windows import Windows

# Synthetic text that shows which channels of an encoder run large. They do so on any text.
PROBE = (
    "Hombres armados atacaron el martes un puesto de la Policía en Tumaco, Nariño; hubo 3 heridos.",
    "El Congreso aprobó ayer, con 214 votos, el presupuesto de salud y educación para 2025.",
    "«No sabemos nada de ellos», dijo la madre de uno de los jóvenes desaparecidos en Jalisco.",
    "A Polícia Federal prendeu nesta quinta-feira (12) dois suspeitos de tráfico em Manaus.",
    "O time venceu por 2 a 1 e chega à final do campeonato, que será disputada no domingo.",
    "Two drivers were abducted while delivering food near the border. Both were later released.",
    "Officials said that heavy rain had closed roads, schools and the airport since Friday.",
)


def rounded(values: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers, and a scale for each row.

    With one scale for a whole batch, an article's score would depend on its neighbours.
    """
    # The scale is rounded first, so that it is the very one that was used. 126 leaves it room.
    scale = (_largest(values) / 126).clamp_(min=1e-8).bfloat16().to(values.dtype)
    return (values / scale).round_().to(torch.int8), scale


def _largest(values: Tensor) -> Tensor:
    """Positive floats are ordered as their bits are, and whole numbers compare far faster."""
    bits = values.abs().view(torch.int16 if values.itemsize == 2 else torch.int32)
    return bits.amax(1, keepdim=True).view(values.dtype)


class Smoothing:
    """Centres each channel, and moves half of its size into the weights (Xiao et al. 2023).

    Without it, a few huge channels leave the others no precision, and XLM-R's output is noise.
    """

    def __init__(self, inputs: Tensor, readers: Sequence[nn.Linear]) -> None:
        self.kind = torch.bfloat16 if has_fast_bf16() else torch.float32
        spread = inputs.std(0)
        weights = torch.cat([reader.weight for reader in readers]).norm(dim=0)
        size = (spread.clamp(min=spread.median().item() / 2 + 1e-6) / (weights + 1e-6)).sqrt()
        self.factor = size.reciprocal().to(self.kind)
        self.shift = (-inputs.mean(0) * self.factor).to(self.kind)


@lru_cache(maxsize=1)  # query, key and value read the same tensor
def _rounded_input(states: Tensor, smoothing: Smoothing) -> tuple[Tensor, Tensor]:
    smooth = torch.addcmul(smoothing.shift, states.flatten(0, -2), smoothing.factor)
    return rounded(smooth.to(smoothing.kind))


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, smoothing: Smoothing) -> None:
        super().__init__()
        self.smoothing = smoothing
        weight = linear.weight / smoothing.factor
        whole, scale = rounded(weight)
        self.whole, self.scale = whole.T, scale.T.to(smoothing.kind)
        self.bias = (linear.bias - weight @ smoothing.shift.float()).to(smoothing.kind)

    def forward(self, states: Tensor) -> Tensor:
        whole, scale = _rounded_input(states, self.smoothing)
        output = torch._int_mm(whole, self.whole).to(scale.dtype).mul_(scale)
        torch.addcmul(self.bias, output, self.scale, out=output)
        return output.unflatten(0, states.shape[:-1])


@torch.no_grad()
def quantize(encoder: Any, windows: Windows) -> ExitStack:
    """Switch the encoder's layers to int8 where that is faster. Closing the result undoes it."""
    undo = ExitStack()
    if not has_fast_int8():
        return undo
    batch = pack([window for text in windows(PROBE) for window in text])
    readers: dict[Tensor, list[tuple[nn.Module, str, nn.Linear]]] = {}

    def note(layer: nn.Module, name: str, linear: nn.Linear, inputs: tuple[Tensor]) -> None:
        readers.setdefault(inputs[0], []).append((layer, name, linear))

    with ExitStack() as hooks:
        for layer, *_ in layers_of(encoder):
            for name, part in layer.named_modules():
                if isinstance(part, nn.Linear):
                    hooks.enter_context(part.register_forward_pre_hook(partial(note, layer, name)))
        encode(encoder.eval(), batch)
    for inputs, group in readers.items():
        smoothing = Smoothing(inputs[0, : batch.real_tokens], [linear for *_, linear in group])
        for layer, name, linear in group:
            layer.set_submodule(name, Int8Linear(linear, smoothing))
            undo.callback(layer.set_submodule, name, linear)
    return undo
