"""One vector for each text, from a frozen encoder."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize

from confliflow.modeling.encoder import encode, load_network
from confliflow.modeling.hardware import device, mixed_precision, tokens_at_once
from confliflow.modeling.int8 import quantize
from confliflow.modeling.packing import by_tokens, pack
from confliflow.modeling.windows import Windows
from confliflow.progress import track
from confliflow.tables import in_batches

Embedder = Callable[[Sequence[str]], np.ndarray]
LENGTH = 256


@torch.no_grad()
def embed(model: str | Path, texts: Sequence[str]) -> np.ndarray:
    """Unit vectors: the mean state of each text's tokens."""
    encoder, cut = load_network(model).eval(), Windows.load(model, LENGTH)
    quantize(encoder, cut)
    vectors = [torch.zeros(0, encoder.config.hidden_size)]
    for some in track(filter(None, in_batches(texts, 128)), "embedding", "rows", len(texts), len):
        windows = cut(some)
        sequences = [window for text in windows for window in text]
        means = []
        for run in by_tokens([len(sequence) for sequence in sequences], tokens_at_once()):
            batch = pack(sequences[run], device())
            with mixed_precision():
                means.append(batch.means(encode(encoder, batch)).cpu())
        parts = torch.cat(means).split([len(text) for text in windows])
        vectors.append(normalize(torch.stack([part.mean(0) for part in parts])))
    return torch.cat(vectors).numpy()


def centred(vectors: np.ndarray, first: int | None = None) -> np.ndarray:
    """Unit vectors around the mean of the `first` rows. Raw ones all point nearly one way."""
    return normalize(torch.from_numpy(vectors - vectors[:first].mean(0))).numpy()
