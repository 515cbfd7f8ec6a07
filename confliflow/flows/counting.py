"""The last stages: events and the panel.

A project that has not set them up gets them where its columns allow, and goes without elsewhere.
"""

from collections.abc import Callable
from pathlib import Path

import pyarrow.parquet as pq
from pydantic import TypeAdapter

import confliflow
from confliflow.errors import ConfliflowError
from confliflow.event_settings import EventSettings
from confliflow.flows.spread import map_stored
from confliflow.flows.task import as_task, current_run, stage, stored
from confliflow.project import ProjectPanel
from confliflow.store import Artifact
from confliflow.tally import Tally

ACCOUNTS = "accounts.json"
EVENTS, PANEL, TOTALS = (f"{name}.parquet" for name in ("events", "panel", "totals"))


def events(shards: list[Path], settings: EventSettings | None) -> None:
    """Only new shards are read. Merging, which is cheap, goes over all of them."""

    def work() -> list[Artifact]:
        found = map_stored(accounts, [(shard, settings) for shard in shards])
        skipped = [each for each in found if not (each / ACCOUNTS).exists()]
        return skipped or [merged([each / ACCOUNTS for each in found])]

    as_task("events", work)


@stored(version=1)
def accounts(out: Path, coded: Path, settings: EventSettings | None) -> Tally:
    from confliflow.coding.events.events import Account, find_accounts

    def work() -> Tally:
        found = list(find_accounts([coded], settings or EventSettings()))
        (out / ACCOUNTS).write_bytes(TypeAdapter(list[Account]).dump_json(found))
        return Tally(len(found), len(found))

    return _if_possible(work, coded, settings)


@stored(version=1)
def merged(out: Path, shards: list[Path]) -> Tally:
    from confliflow.coding.events.events import Account, merge_accounts

    read = TypeAdapter(list[Account]).validate_json
    found = (account for shard in shards for account in read(shard.read_bytes()))
    # The published events are no part of the key: they only lend their ids.
    last = current_run.get().project.output / EVENTS
    return merge_accounts(found, out / EVENTS, last if last.exists() else None)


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
