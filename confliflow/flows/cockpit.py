"""What a run shows in the Prefect UI.

Only table cells carry outlets' and users' words. A description is Markdown, and would make links
and load images out of them.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

import httpx
from prefect.artifacts import (
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)

from confliflow.progress import listener
from confliflow.project import Project
from confliflow.registry import Event
from confliflow.tally import Tally
from confliflow.words import fold

SECONDS_BETWEEN_UPDATES = 3


@contextmanager
def showing_progress(check: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Give each meter that runs for long a bar in its task's page, calling `check` as it moves."""
    bars: dict[str, UUID] = {}
    last = time.monotonic()

    def show(what: str, share: float, line: str) -> None:
        nonlocal last
        if time.monotonic() - last < SECONDS_BETWEEN_UPDATES:
            return
        check()
        with suppress(httpx.HTTPError):  # hours of training must outlast a restart of the server
            if what in bars:
                update_progress_artifact(bars[what], 100 * share, line)
            else:
                bars[what] = create_progress_artifact(100 * share, description=line)  # type: ignore[assignment]
        last = time.monotonic()

    token = listener.set(show)
    try:
        yield
    finally:
        listener.reset(token)
    for what, bar in bars.items():
        update_progress_artifact(bar, 100, f"{what}: done")


def show_funnel(project: Project, tallies: Mapping[str, Tally]) -> None:
    rows = [
        {
            "stage": stage,
            "in": tally.rows_in,
            "out": tally.rows_out,
            "left out": ", ".join(f"{rows:,} {why}" for why, rows in tally.rejected.items()),
        }
        for stage, tally in tallies.items()
    ]
    _table(project, "funnel", "Where the rows went.", rows)


def show_outlets(
    project: Project, reports: Sequence[Mapping[str, Any]], problems: Mapping[str, str]
) -> None:
    rows = [
        {
            "outlet": report["outlet"],
            "new pages": report["read"],
            "articles": report["readable"],
            "health": problems.get(report["url"], "sound").removeprefix(f"{report['outlet']}: "),
        }
        for report in sorted(reports, key=lambda report: report["url"] not in problems)
    ]
    _table(project, "outlets", "Each source in the last crawl, those in trouble first.", rows)


def show_scores(project: Project, task: str, model: str, components: Mapping[str, Any]) -> None:
    rows = [
        {
            "component": name,
            "F1": _rounded(scored["model"]["f1"]),
            "95% interval": " to ".join(map(_rounded, scored["model"]["f1_interval"] or ())),
            "baseline F1": _rounded(scored["baseline"]["f1"]),
        }
        for name, scored in components.items()
    ]
    _table(project, f"{task}-scores", f"The champion {model} on its test split.", rows)


def show_verdict(project: Project, task: str, verdict: Event) -> None:
    rows = [{"model": verdict.model, "decision": verdict.action, "why": verdict.reason}]
    _table(project, f"{task}-gate", "What the gate made of the last challenger.", rows)


def show_drift(project: Project, figures: Mapping[str, Any]) -> None:
    words = figures["vocabulary"]
    rows = [
        {
            "of": f"vocabulary, in bits (rising: {', '.join(words['rising'])})",
            "expected": _rounded(words["by_chance"]),
            "found": _rounded(words["divergence"]),
            "moved": "yes" if words["moved"] else "no",
        },
        *(
            {
                "of": rate["label"],
                "expected": f"{rate['earlier']:.1%}",
                "found": f"{rate['later']:.1%}",
                "moved": "yes" if rate["moved"] else "no",
            }
            for rate in figures["labels"]
        ),
    ]
    about = f"{figures['later']:,} stories that are newer than the champion, against older ones."
    _table(project, "drift", about, rows)


def slug_of(project: Project) -> str:
    """The project's name on a Prefect server, which other projects may share."""
    return "-".join(re.findall("[a-z0-9]+", fold(project.config.title))) or "project"


def _table(project: Project, name: str, description: str, rows: list[dict[str, Any]]) -> None:
    create_table_artifact(rows, f"{slug_of(project)}-{name}", description)


def _rounded(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
