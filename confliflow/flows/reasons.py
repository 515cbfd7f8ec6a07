"""Whether anything has changed enough, since a model was last trained, to train another."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from confliflow.operations import RetrainSettings
from confliflow.registry import Model

STORIES = "stories.parquet"


@dataclass(frozen=True)
class Basis:
    """What a model would be trained from. It is kept with the model, to be compared later."""

    settings: dict[str, str]  # a fingerprint of each table of the project file that matters
    labels: list[str]  # a fingerprint of each train and dev row
    stories: pa.Table  # the relevant ones

    @classmethod
    def of(cls, settings: dict[str, str], labels: list[str], corpus: Path) -> "Basis":
        stories = pq.read_table(corpus, columns=["story"])["story"].unique()
        return cls(settings, labels, pa.table({"story": stories}))


def weigh(basis: Basis, last: Model | None, limits: RetrainSettings) -> tuple[bool, str]:
    """Whether to train, and why or why not.

    `last` is the model last trained, not the champion, or a refusal would be repeated every week.
    """
    if last is None:
        return True, "there is no model yet"
    record, known = last.record, pq.read_table(last / STORIES)["story"].combine_chunks()
    tables = [name for name, mark in basis.settings.items() if record["settings"].get(name) != mark]
    now, then = set(basis.labels), set(record["labels"])
    labels = max(len(now - then), len(then - now))
    stories = len(basis.stories) - pc.is_in(basis.stories["story"], known).to_numpy().sum()
    needed = max(limits.min_new_stories, round(limits.min_growth * len(known)))
    reasons = {
        f"the settings under {', '.join(f'[{name}]' for name in tables)} changed": bool(tables),
        f"{labels:,} training labels are new or changed": labels >= limits.min_new_labels,
        f"{stories:,} relevant stories are new": stories >= needed,
    }
    if any(reasons.values()):
        return True, "; ".join(reason for reason, holds in reasons.items() if holds)
    return False, (
        f"{labels:,} training labels and {stories:,} relevant stories are new, "
        f"and it takes {limits.min_new_labels:,} or {needed:,}"
    )
