"""A project's own record of its recent runs, so that `status` needs no Prefect server."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from confliflow.files import read_versioned, write_json
from confliflow.registry import now

FORMAT = 1
KEPT_FOR_EACH_FLOW = 30


@dataclass
class Outcome:
    """How one run went. Its states are named as in Prefect."""

    id: str
    flow: str
    parameters: dict[str, Any]
    started: str = field(default_factory=now)
    ended: str | None = None
    state: str = "Running"
    error: str | None = None
    notes: list[str] = field(default_factory=list)
    outlets: dict[str, str] | None = None  # what is wrong with each source, if the run crawled
    seconds: dict[str, float] = field(default_factory=dict)  # of the stages that were not cached

    def end(self, state: str, error: str | None = None) -> None:
        self.ended, self.state, self.error = now(), state, error


@dataclass(frozen=True)
class Journal:
    """Writers must hold the project's lock."""

    path: Path

    def outcomes(self) -> list[Outcome]:
        """Newest first."""
        runs = read_versioned(self.path, FORMAT)["runs"] if self.path.exists() else []
        return [Outcome(**run) for run in runs]

    def write(self, outcome: Outcome) -> None:
        counts, runs = Counter[str](), []
        for each in (outcome, *(o for o in self.outcomes() if o.id != outcome.id)):
            counts[each.flow] += 1
            if counts[each.flow] <= KEPT_FOR_EACH_FLOW:
                runs.append(asdict(each))
        write_json(self.path, {"format": FORMAT, "runs": runs})

    def outlets(self) -> dict[str, str]:
        """What the last finished crawl found wrong, by the source's address."""
        return next((o.outlets for o in self.outcomes() if o.outlets is not None), {})
