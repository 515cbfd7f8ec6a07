"""The fast path: a batch is one flat run of real tokens, and attention stays inside each text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
    ids: Tensor
    positions: Tensor
    lengths: list[int]  # of the real sequences
    sequence_of: Tensor  # for each real token
    starts: Tensor
    bounds: Tensor  # between all sequences, the filler among them

    @property
    def real_tokens(self) -> int:
        return len(self.sequence_of)

    def means(self, states: Tensor) -> Tensor:
        """The mean of `states` (tokens by width) over each sequence's real tokens."""
        sums = states.new_zeros(len(self.lengths), states.shape[-1], dtype=torch.float32)
        sums = sums.index_add(0, self.sequence_of, states[: self.real_tokens].float())
        return sums / sums.new_tensor(self.lengths)[:, None]


def pack(sequences: Sequence[np.ndarray], device: torch.device | str = "cpu") -> Packed:
    lengths = np.array([len(sequence) for sequence in sequences])
    starts = lengths.cumsum() - lengths
    sequence_of = np.repeat(np.arange(len(lengths)), lengths)
    filler = np.zeros(-lengths.sum() % SHAPE_STEP, np.int64)

    def tensor(*parts: np.ndarray) -> Tensor:
        return torch.from_numpy(np.concatenate(parts, dtype=np.int64)).to(device)

    return Packed(
        ids=tensor(*sequences, filler),
        positions=tensor(np.arange(lengths.sum()) - starts[sequence_of], filler),
        lengths=lengths.tolist(),
        sequence_of=tensor(sequence_of),
        starts=tensor(starts),
        bounds=tensor(np.unique([*starts, lengths.sum(), lengths.sum() + len(filler)])).int(),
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
    if query.is_cuda and query.dtype == torch.bfloat16:
        return _variable_length(query, key, value, packed), None
    sizes = [*packed.lengths, len(packed.ids) - packed.real_tokens]
    *sequences, (filler, _key, _value) = zip(
        *(states[0].split(sizes, dim=1) for states in (query * scaling, key, value)), strict=True
    )
    # On a CPU, plain products are three times as fast as torch's fused attention in bf16.
    outputs = [(q @ k.mT).softmax(-1) @ v for q, k, v in sequences]
    return torch.cat([output.transpose(0, 1) for output in (*outputs, filler)])[None], None


def _variable_length(query: Tensor, key: Tensor, value: Tensor, packed: Packed) -> Tensor:
    """One FlashAttention call for the whole run."""
    from torch.nn.attention.varlen import varlen_attn

    longest = max(*packed.lengths, SHAPE_STEP)
    query, key, value = (states[0].transpose(0, 1) for states in (query, key, value))
    output: Any = varlen_attn(query, key, value, packed.bounds, packed.bounds, longest, longest)
    return output[None]


AttentionInterface.register(ATTENTION, packed_attention)
