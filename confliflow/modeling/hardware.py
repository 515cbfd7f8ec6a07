"""The device, the precision, and the other processes that `accelerate launch` may have started."""

import ctypes
import platform
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from typing import TypeVar

import torch
from accelerate import PartialState

T = TypeVar("T")

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


@cache
def team() -> PartialState:
    """The processes that train together. Alone, a team of one."""
    if platform.libc_ver()[0] == "glibc":
        # glibc hands each freed tensor back to the kernel, which must then clear it for the next
        # one. Keeping that memory saves a fifth of a step on a CPU.
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**31 - 1)
    # The others wait while the first process tokenises, which can take hours.
    return PartialState(cpu=not torch.cuda.is_available(), timeout=timedelta(days=1))


def device() -> torch.device:
    return team().device


def own_share(items: Sequence[T]) -> Sequence[T]:
    """The part of a batch that falls to this process."""
    return items[team().process_index :: team().num_processes]


def add_up(tensor: torch.Tensor) -> torch.Tensor:
    """Replace the values with their sums over all processes."""
    if team().num_processes > 1:
        torch.distributed.all_reduce(tensor)
    return tensor


def tokens_at_once() -> int:
    """Enough for matrix products to run at full rate. Larger batches are done in parts."""
    if device().type == "cpu":
        return 2048
    return int(torch.cuda.get_device_properties(device()).total_memory / 2**30) * 512


@cache
def has_fast_bf16() -> bool:
    """Without instructions for it, bf16 is emulated and slower than fp32."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


@cache
def has_fast_int8() -> bool:
    return device().type == "cpu" and torch.cpu._is_vnni_supported()


def mixed_precision() -> torch.autocast:
    return torch.autocast(device().type, torch.bfloat16, enabled=has_fast_bf16())
