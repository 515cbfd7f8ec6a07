"""Progress of long work: a bar on a terminal, plain log lines elsewhere."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")
SECONDS_BETWEEN_LINES = 30

log = logging.getLogger("confliflow")
# Whoever runs a stage may listen to its meters: to what is done, its share, and the line shown.
listener: ContextVar[Callable[[str, float, str], None]] = ContextVar(
    "listener", default=lambda what, share, line: None
)


def show_log() -> None:
    """Print confliflow's own messages on standard error: once, if several processes train."""
    if not any(isinstance(handler, logging.StreamHandler) for handler in log.handlers):
        log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)
    log.propagate = False
    # Prefect would print each state change, and a traceback for each of our errors.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_LOGGING_EXTRA_LOGGERS", "confliflow")


if "ipykernel" in sys.modules:  # or a notebook would train for an hour in silence
    show_log()


@contextmanager
def meter(what: str, unit: str, start: float = 0.0) -> Iterator[Callable[[float, int], None]]:
    """Yield a function to call with the share that is done, and the units since the last call."""
    began = last_line = time.monotonic()
    units = 0
    on_terminal = sys.stderr.isatty() and log.isEnabledFor(logging.INFO)
    bar = tqdm(
        total=1,
        bar_format="{desc} {bar}",
        miniters=0,
        leave=False,
        delay=1,
        disable=not on_terminal,
    )

    def advance(share: float, more: int) -> None:
        nonlocal units, last_line
        units += more
        now = time.monotonic()
        elapsed = max(now - began, 1e-6)
        line = (
            f"{what}: {units:,} {unit}, {units / elapsed:,.{int(units < 10 * elapsed)}f} a second"
        )
        if share > start:
            left = max(1 - share, 0) * elapsed / (share - start)
            line += f", {min(share, 1):.0%} done, {tqdm.format_interval(left)} left"
        listener.get()(what, min(share, 1), line)
        if on_terminal:
            bar.set_description_str(line, refresh=False)
            bar.update(min(share, 1) - bar.n)
        elif now - last_line >= SECONDS_BETWEEN_LINES:
            last_line = now
            log.info("%s", line)

    with bar:
        yield advance


def track(
    items: Iterable[T], what: str, unit: str, total: int = 0, size: Callable[[T], int] = lambda _: 1
) -> Iterator[T]:
    """`total`, where it is known, is the sum of the items' sizes."""
    done = 0
    with meter(what, unit) as advance:
        for item in items:
            yield item
            done += size(item)
            advance(total and done / total, size(item))
