"""The packaged list of countries, first-level divisions and towns."""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from confliflow.words import key_of

FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Location:
    name: str
    country: str  # ISO 3166-1 alpha-2
    region: str | None  # ISO 3166-2
    kind: Literal["country", "region", "town"]
    people: int
    latitude: float | None
    longitude: float | None
    is_other_spelling: bool = False

    def holds(self, other: "Location") -> bool:
        if self.kind == "country":
            return self.country == other.country
        if self.kind == "region":
            return self.region == other.region
        return (self.name, self.country, self.region) == (other.name, other.country, other.region)


@cache
def _table() -> pa.Table:
    with pq.ParquetFile(FOLDER / "gazetteer.parquet") as file:
        return file.read().combine_chunks()


@cache
def _index() -> dict[str, list[int]]:
    """For each spelling, its rows. A row is negated where the spelling is not its usual one."""
    index: dict[str, list[int]] = {}
    for name in ("keys", "other_keys"):
        lists = _table()[name]
        rows = pc.list_parent_indices(lists).to_numpy()
        signed = rows if name == "keys" else ~rows
        for key, row in zip(pc.list_flatten(lists).to_pylist(), signed.tolist(), strict=True):
            index.setdefault(key, []).append(row)
    return index


def _location(row: int) -> Location:
    (found,) = _table().slice(max(row, ~row), 1).drop_columns(["keys", "other_keys"]).to_pylist()
    return Location(**found, is_other_spelling=row < 0)


@lru_cache(50_000)
def named(key: str) -> tuple[Location, ...]:
    """Every location with this name, as `key_of` spells it."""
    return tuple(map(_location, _index().get(key, ())))


@cache
def _codes() -> dict[str, int]:
    table = _table()
    rows = np.flatnonzero(pc.not_equal(table["kind"], "town").to_numpy())
    codes = pc.coalesce(table["region"], table["country"]).take(rows)
    return dict(zip(codes.to_pylist(), rows.tolist(), strict=True))


@lru_cache(10_000)
def with_code(code: str) -> Location | None:
    return _location(_codes()[code]) if code in _codes() else None


def country_of(name: str | None) -> str | None:
    """`México`, `mexico` and `MX` are all MX."""
    coded = with_code((name or "").strip().upper())
    found = [coded] if coded else named(key_of(name or ""))
    countries = {place.country for place in found if place.kind == "country"}
    return countries.pop() if len(countries) == 1 else None


def outlines() -> list[np.ndarray]:
    """The borders of the world's countries, as rings of longitude and latitude."""
    rings = pq.read_table(FOLDER / "outlines.parquet")["ring"].to_pylist()
    return [np.reshape(ring, (-1, 2)) for ring in rings]
