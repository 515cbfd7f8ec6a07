"""Progress of long work: a bar on a terminal, plain log lines elsewhere."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
SECONDS_BETWEEN_LINES = 30

log = logging.getLogger("confliflow")


def track(items: Iterable[T], what: str, unit: str, total: int | None = None) -> Iterator[T]:
    if sys.stderr.isatty():
        yield from tqdm(items, desc=what, unit=f" {unit}", total=total, leave=False, delay=1)
        return
    start = last_line = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - last_line >= SECONDS_BETWEEN_LINES:
            last_line = now
            line = tqdm.format_meter(
                done, total, now - start, ncols=0, prefix=what, unit=f" {unit}"
            )
            log.info("%s", line)


def show_log() -> None:
    """Print confliflow's own messages on standard error, and keep them from other handlers."""
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
