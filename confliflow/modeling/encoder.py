"""transformers' own BERT, DistilBERT and XLM-R modules, run on packed batches."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from torch import Tensor, nn
from transformers import AutoModel

from confliflow import hub
from confliflow.modeling.hardware import device
from confliflow.modeling.packing import ATTENTION, Packed


def load_network(model: str | Path, auto_class: Any = AutoModel) -> Any:
    """Load in fp32, whatever the checkpoint's type, with the packed attention."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network = auto_class.from_pretrained(
        hub.locate(model), dtype=torch.float32, attn_implementation=ATTENTION
    )
    if hasattr(network.base_model, "pooler"):
        network.base_model.pooler = None
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Dropout):
            network.set_submodule(name, ByteDropout(module.p))
    return network.to(device())


def first_position(config: Any) -> int:
    return config.pad_token_id + 1 if "roberta" in config.model_type else 0


def encode(encoder: Any, batch: Packed, places: Tensor | None = None) -> Tensor:
    """The last layer's states, tokens by width. With `places`, its second half does only those."""
    positions = batch.positions + first_position(encoder.config)
    with ExitStack() as hooks:
        if torch.is_autocast_enabled("cpu"):
            # Left in fp32, the states would be cast again for every product.
            lower = encoder.embeddings.register_forward_hook(lambda *given: given[-1].bfloat16())
            hooks.enter_context(lower)
        if places is not None:
            norm = layers_of(encoder)[-1].middle_norm
            hooks.enter_context(
                norm.register_forward_pre_hook(lambda _, given: given[0][:, places])
            )
        return encoder(batch.ids[None], position_ids=positions[None], packed=batch)[0][0]


class Layer(NamedTuple):
    whole: nn.Module
    middle_norm: nn.Module  # after attention; from here on, tokens do not see each other
    closing_norm: nn.Module


def layers_of(encoder: Any) -> list[Layer]:
    if encoder.config.model_type == "distilbert":
        return [Layer(e, e.sa_layer_norm, e.output_layer_norm) for e in encoder.transformer.layer]
    return [
        Layer(e, e.attention.output.LayerNorm, e.output.LayerNorm) for e in encoder.encoder.layer
    ]


class ByteDropout(nn.Dropout):
    """Dropout that spends one random byte on a value. On a CPU, torch's own takes eight."""

    def forward(self, states: Tensor) -> Tensor:
        if not self.training or not self.p or states.is_cuda:
            return super().forward(states)
        words = torch.empty(-(-states.numel() // 8), dtype=torch.int64).random_(-(2**63), None)
        dropped = round(256 * self.p)
        kept = words.view(torch.uint8)[: states.numel()].view(states.shape) >= dropped
        return states * kept.to(states.dtype).mul_(256 / (256 - dropped))
