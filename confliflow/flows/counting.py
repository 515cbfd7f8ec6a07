"""The last stages: events and the panel.

A project that has not set them up gets them where its columns allow, and goes without elsewhere.
"""

from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq

import confliflow
from confliflow.errors import ConfliflowError
from confliflow.event_settings import EventSettings
from confliflow.flows.task import current_run, stage
from confliflow.project import ProjectPanel
from confliflow.tally import Tally

EVENTS, PANEL, TOTALS = (f"{name}.parquet" for name in ("events", "panel", "totals"))


@stage(version=1)
def events(out: Path, coded: Path, settings: EventSettings | None) -> Tally:
    # The published events are no part of the key: they only lend their ids.
    last = current_run.get().project.output / EVENTS
    previous, chosen = last if last.exists() else None, settings or EventSettings()
    return _if_possible(
        lambda: confliflow.events(coded, out / EVENTS, chosen, previous=previous), coded, settings
    )


@stage(version=1)
def panel(out: Path, coded: Path, settings: ProjectPanel | None, coverage: Path) -> Tally:
    names = pq.read_schema(coded).names
    labels = tuple(name for name in names if f"{name}_scores" in names and name != "where")
    chosen = settings or ProjectPanel(
        "where" if "where" in names else "country",
        ("what",) if "what" in labels else labels or ("what",),
    )
    tables = {"audit": chosen.audit, "coverage": coverage, "totals": out / TOTALS}
    return _if_possible(
        lambda: confliflow.panel(coded, out / PANEL, chosen, **tables), coded, settings
    )


def _if_possible(work: Callable[[], Tally], coded: Path, settings: object) -> Tally:
    try:
        return work()
    except ConfliflowError as error:
        if settings is not None:
            raise
        rows, why = (
            pq.read_metadata(coded).num_rows,
            str(error).replace(str(coded), "the coded table"),
        )
        return Tally(rows, 0, {f"skipped ({why})": rows})
