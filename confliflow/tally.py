"""What every stage returns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Tally:
    """Where a stage's rows went, and what else it measured. It must add up."""

    rows_in: int
    rows_out: int
    rejected: Mapping[str, int] = field(default_factory=dict)
    figures: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        counted = {reason: int(rows) for reason, rows in self.rejected.items() if rows}
        object.__setattr__(self, "rejected", dict(sorted(counted.items(), key=lambda r: -r[1])))
        if self.rows_in != self.rows_out + sum(counted.values()):
            raise RuntimeError(f"rows are unaccounted for: {self}")

    @classmethod
    def combined(cls, parts: Sequence["Tally"]) -> "Tally":
        """The rows of all the parts, with the figures of the last."""
        return cls(
            sum(part.rows_in for part in parts),
            sum(part.rows_out for part in parts),
            sum((Counter(part.rejected) for part in parts), Counter()),
            parts[-1].figures if parts else {},
        )

    def __str__(self) -> str:
        reasons = ", ".join(f"{rows:,} {reason}" for reason, rows in self.rejected.items())
        return f"{self.rows_in:,} in, {self.rows_out:,} out" + (f" ({reasons})" if reasons else "")
