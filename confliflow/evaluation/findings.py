"""What a report is made from. It is apart from the report, which is slow to import."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from confliflow.tally import Tally


@dataclass(frozen=True)
class Champion:
    task: str
    id: str
    base: str
    card: Mapping[str, Any]  # the model's own label
    tallies: Mapping[str, Tally]  # of its training
    scores: Path
    review: Path


@dataclass(frozen=True)
class Findings:
    title: str
    note: str
    alerts: Sequence[str]
    tallies: Mapping[str, Tally]
    champions: Sequence[Champion]
    corpus: Path
    dropped: Sequence[Path]  # by the filter
    coded: Path
    totals: Path | None = None  # of the panel
    digests: Mapping[str, str] = field(default_factory=dict)
