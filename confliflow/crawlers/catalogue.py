"""The outlets and NGOs of the papers. None of the addresses has been contacted."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from confliflow.errors import ConfliflowError, suggest
from confliflow.progress import log
from confliflow.settings import Source
from confliflow.words import fold


@dataclass(frozen=True)
class Outlet:
    name: str
    kind: str
    country: str
    timezone: str
    url: str


def catalogue(countries: Sequence[str] = (), kinds: Sequence[str] = ()) -> list[Outlet]:
    with Path(__file__).with_name("catalogue.csv").open(encoding="utf-8") as file:
        outlets = [Outlet(**row) for row in csv.DictReader(file)]
    chosen = outlets
    for field, wanted in {"country": countries, "kind": kinds}.items():
        choices = {fold(getattr(outlet, field)): getattr(outlet, field) for outlet in outlets}
        for name in wanted:
            if fold(name) not in choices:
                hint = suggest(name, sorted(choices.values()))
                raise ConfliflowError(f"The catalogue has no {field} {name!r}. {hint}")
        chosen = [o for o in chosen if not wanted or fold(getattr(o, field)) in map(fold, wanted)]
    return chosen


def sources_of(outlets: Sequence[Outlet]) -> list[Source]:
    if unknown := [outlet.name for outlet in outlets if not outlet.url]:
        log.warning("The catalogue has no address for: %s", ", ".join(unknown))
    return [
        Source(outlet.url, outlet.name, outlet.country, timezone=outlet.timezone or None)
        for outlet in outlets
        if outlet.url
    ]
