"""transformers' own BERT, DistilBERT and XLM-R modules, run on packed batches."""

import math
import unicodedata
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer

from confliflow import hub
from confliflow.modeling.hardware import device, mixed_precision, tokens_at_once
from confliflow.modeling.packing import ATTENTION, Packed, by_tokens, pack
from confliflow.progress import track
from confliflow.tables.read import in_batches


def load_network(model: str | Path, auto_class: Any = AutoModel) -> Any:
    """Load in fp32, whatever the checkpoint's type, with the packed attention."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    network = auto_class.from_pretrained(
        hub.locate(model), dtype=torch.float32, attn_implementation=ATTENTION
    )
    if hasattr(network.base_model, "pooler"):
        network.base_model.pooler = None
    return network.to(device())


def first_position(config: Any) -> int:
    return config.pad_token_id + 1 if "roberta" in config.model_type else 0


def encode(encoder: Any, batch: Packed, places: Tensor | None = None) -> Tensor:
    """The last layer's states, tokens by width. With `places`, its second half does only those."""
    positions = batch.positions + first_position(encoder.config)
    with ExitStack() as hooks:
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


@dataclass(frozen=True)
class Windows:
    """Cuts texts into sequences that an encoder can read, so that no token is lost."""

    tokenizer: Any
    length: int

    @classmethod
    def load(cls, model: str | Path, length: int) -> "Windows":
        folder = hub.locate(model)
        config = AutoConfig.from_pretrained(folder)
        longest = config.max_position_embeddings - first_position(config)
        return cls(AutoTokenizer.from_pretrained(folder), min(length, longest))

    def __call__(self, texts: Sequence[str]) -> list[list[np.ndarray]]:
        """Each text's windows: as few as hold it, of even size, each between [CLS] and [SEP]."""
        opening, closing = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        windows = []
        for batch in filter(None, in_batches(texts, 256)):
            encoded = self.tokenizer(
                [unicodedata.normalize("NFC", text) for text in batch],
                add_special_tokens=False,
                split_special_tokens=True,  # "[MASK]" in an article is only text
                return_attention_mask=False,
                return_token_type_ids=False,
                verbose=False,
            )
            for ids in encoded["input_ids"]:
                count = max(math.ceil(len(ids) / (self.length - 2)), 1)
                parts = np.array_split(np.array(ids, np.int32), count)
                windows.append([np.r_[opening, part, closing].astype(np.int32) for part in parts])
        return windows


def count_tokens(texts: Sequence[Sequence[np.ndarray]]) -> list[int]:
    return [sum(map(len, windows)) for windows in texts]


@torch.no_grad()
def embed(model: str | Path, texts: Sequence[str]) -> np.ndarray:
    """One unit vector for each text: the mean state of its tokens."""
    encoder = load_network(model).eval()
    windows = Windows.load(model, 512)(texts)
    sequences = [window for text in windows for window in text]
    runs = list(by_tokens([len(sequence) for sequence in sequences], tokens_at_once()))
    means = []
    with mixed_precision():
        for run in track(runs, "embedding", "batches", len(runs)):
            batch = pack(sequences[run], device())
            means.append(batch.means(encode(encoder, batch)).cpu())
    vectors = torch.stack([m.mean(0) for m in torch.cat(means).split([len(w) for w in windows])])
    return nn.functional.normalize(vectors).numpy()
