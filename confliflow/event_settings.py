"""The settings of the stages that follow prediction: events, panel and release."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from confliflow.errors import ConfliflowError
from confliflow.settings import DateOrder, settle

Period = Literal["month", "week"]
ALL = "(all)"  # the place or the period of a total


@dataclass(frozen=True)
class EventSettings:
    """Which columns hold the actor, the action and the place. By default, those of that name."""

    who: str | None = None
    what: tuple[str, ...] = ()
    where: str | None = None
    text: str = "text"
    date_order: DateOrder | None = None

    def __post_init__(self) -> None:
        settle(self)


@dataclass(frozen=True)
class PanelSettings:
    place: str = "where"
    count: tuple[str, ...] = ("what",)
    period: Period = "month"
    since: date | None = None
    until: date | None = None
    date: str = "date"
    date_order: DateOrder | None = None
    seed: int = 0
    truth: str | None = None  # the audit's column, if it has no usual name

    def __post_init__(self) -> None:
        settle(self)
        if not self.count:
            raise ConfliflowError("Name a column to count (--count).")
        if self.truth and len(self.count) > 1:
            raise ConfliflowError("--truth names one column, so count one column at a time.")
        if self.since and self.until and self.since > self.until:
            raise ConfliflowError(f"since ({self.since}) is after until ({self.until}).")


@dataclass(frozen=True)
class ReleaseSettings:
    """How the release is cited. Its version is by default the name of its folder."""

    title: str = "Coded events"
    version: str | None = None
    authors: tuple[str, ...] = ()
    with_text: bool = False

    def __post_init__(self) -> None:
        settle(self)
