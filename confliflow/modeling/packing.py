"""The fast path: a batch is one flat run of real tokens, and attention stays inside each text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface

ATTENTION = "confliflow_packed"
# oneDNN compiles and keeps a kernel for each matrix shape, so runs are filled up to a multiple
# of this. The filler is a sequence of its own, and no real token sees it.
SHAPE_STEP = 64


@dataclass(frozen=True)
class Packed:
    """Each sequence may open with `listeners`: copies of its first token, which read the text and
    which no token reads."""

    ids: Tensor
    positions: Tensor
    lengths: list[int]  # of the sequences, with their listeners
    listeners: int
    starts: Tensor
    bounds: Tensor  # between all sequences, the filler among them
    # For each token, its sequence. Listeners and filler are counted in one more, at the end.
    sequence_of: Tensor

    @property
    def real_tokens(self) -> int:
        return sum(self.lengths)

    @cached_property
    def heard(self) -> tuple[Tensor, Tensor]:
        """The places of all tokens but the listeners, and the bounds between their sequences."""
        is_heard = self.sequence_of < len(self.lengths)
        is_heard[self.real_tokens :] = True
        places = is_heard.nonzero()[:, 0]
        return places, torch.searchsorted(places, self.bounds.long()).int()

    def means(self, states: Tensor) -> Tensor:
        """The mean of `states` (tokens by width) over each sequence's own tokens."""
        sums = states.new_zeros(len(self.lengths) + 1, states.shape[-1], dtype=torch.float32)
        sums = sums.index_add(0, self.sequence_of, states.float())[:-1]
        return sums / (sums.new_tensor(self.lengths)[:, None] - self.listeners)


def pack(
    sequences: Sequence[np.ndarray], device: torch.device | str = "cpu", listeners: int = 0
) -> Packed:
    lengths = np.array([len(sequence) for sequence in sequences]) + listeners
    starts = lengths.cumsum() - lengths
    sequence_of = np.repeat(np.arange(len(lengths)), lengths)
    places = np.arange(lengths.sum()) - starts[sequence_of] - listeners
    positions = np.maximum(places, 0)
    ids = np.concatenate(sequences)[starts[sequence_of] - listeners * sequence_of + positions]
    filler = np.zeros(-lengths.sum() % SHAPE_STEP, np.int64)

    def tensor(*parts: np.ndarray) -> Tensor:
        return torch.from_numpy(np.concatenate(parts, dtype=np.int64)).to(device)

    return Packed(
        ids=tensor(ids, filler),
        positions=tensor(positions, filler),
        lengths=lengths.tolist(),
        listeners=listeners,
        starts=tensor(starts),
        bounds=tensor(np.unique([*starts, lengths.sum(), lengths.sum() + len(filler)])).int(),
        sequence_of=tensor(np.where(places < 0, len(lengths), sequence_of), filler + len(lengths)),
    )


def by_tokens(lengths: Sequence[int] | np.ndarray, budget: int) -> Iterator[slice]:
    """Cut a list into runs of at most `budget` tokens. A longer item is a run by itself."""
    start = tokens = 0
    for place, length in enumerate(lengths):
        if tokens and tokens + length > budget:
            yield slice(start, place)
            start, tokens = place, 0
        tokens += length
    if start < len(lengths):
        yield slice(start, len(lengths))


def packed_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    *,
    packed: Packed,
    scaling: float,
    **_: Any,
) -> tuple[Tensor, None]:
    """Attention within each sequence. It has no dropout, whose masks cost more than it does."""
    if query.is_cuda and query.dtype == torch.bfloat16 and query.shape[-1] % 8 == 0:
        return _variable_length(query, key, value, packed), None
    spare = len(packed.ids) - packed.real_tokens
    *queries, filler = (query * scaling)[0].split([*packed.lengths, spare], dim=1)
    sizes = [n for length in packed.lengths for n in (packed.listeners, length - packed.listeners)]
    keys, values = (states[0].split([*sizes, spare], dim=1)[1::2] for states in (key, value))
    # On a CPU, plain products are three times as fast as torch's fused attention in bf16.
    outputs = [(q @ k.mT).softmax(-1) @ v for q, k, v in zip(queries, keys, values, strict=True)]
    return torch.cat([output.transpose(0, 1) for output in (*outputs, filler)])[None], None


def _variable_length(query: Tensor, key: Tensor, value: Tensor, packed: Packed) -> Tensor:
    """One FlashAttention call for the whole run."""
    from torch.nn.attention.varlen import varlen_attn

    longest = max(*packed.lengths, SHAPE_STEP)
    query, key, value = (states[0].transpose(0, 1) for states in (query, key, value))
    key_bounds = packed.bounds
    if packed.listeners:
        heard, key_bounds = packed.heard
        key, value = key[heard], value[heard]
    output: Any = varlen_attn(query, key, value, packed.bounds, key_bounds, longest, longest)
    return output[None]


AttentionInterface.register(ATTENTION, packed_attention)
