"""The settings of a project that runs unattended: when, why to retrain, whom to tell, and where."""

from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from confliflow.errors import ConfliflowError
from confliflow.settings import at_least, check_timezone

FLOWS = ("daily", "retrain", "full")


@dataclass(frozen=True)
class ScheduleSettings:
    """A cron line for each flow. With an empty one, the flow runs only when it is asked to."""

    daily: str = "0 5 * * *"
    retrain: str = "0 7 * * sun"
    full: str = ""
    timezone: str = "UTC"

    def __post_init__(self) -> None:
        check_timezone(self.timezone)
        for flow, cron in self.crons().items():
            try:
                # A sixth field is the seconds to both, but first to cronsim and last to Prefect.
                if len(cron.split()) != 5:
                    raise CronSimError("It needs five fields")
                self.next_run(flow, datetime.now())
            except CronSimError as error:
                raise ConfliflowError(
                    f"schedule.{flow}: {cron!r} is not a cron line such as '0 5 * * *'. {error}."
                ) from None

    def crons(self) -> dict[str, str]:
        return {flow: cron for flow in FLOWS if (cron := getattr(self, flow))}

    def next_run(self, flow: str, after: datetime) -> datetime | None:
        start = after.astimezone(ZoneInfo(self.timezone))
        return next(CronSim(getattr(self, flow), start), None) if getattr(self, flow) else None


@dataclass(frozen=True)
class RetrainSettings:
    """New labels are a reason alone. New text must reach both of its limits."""

    min_new_labels: int = 1
    min_new_stories: int = 500
    min_growth: float = 0.2

    def __post_init__(self) -> None:
        at_least(self, min_new_labels=1, min_new_stories=1, min_growth=0)


@dataclass(frozen=True)
class GateSettings:
    min_stories: int = 30
    yearly_risk: float = 0.05  # of promoting, in a year, a challenger that is no better

    def __post_init__(self) -> None:
        at_least(self, min_stories=10)
        if not 0 < self.yearly_risk < 1:
            raise ConfliflowError(
                f"yearly_risk is {self.yearly_risk}, but must be between 0 and 1."
            )


@dataclass(frozen=True)
class AlertSettings:
    webhook: str = ""

    def __post_init__(self) -> None:
        # The address is a secret, so the message does not repeat it.
        if self.webhook and not self.webhook.startswith(("http://", "https://")):
            raise ConfliflowError("alerts.webhook is not an http:// or https:// address.")


@dataclass(frozen=True)
class ComputeSettings:
    dask: str = ""  # a scheduler's address; without one, all work is done in the run's process
    shard_rows: int = 2000

    def __post_init__(self) -> None:
        at_least(self, shard_rows=1)
        if self.dask and urlsplit(self.dask).scheme not in ("tcp", "tls"):
            raise ConfliflowError(
                f"compute.dask is {self.dask!r}, not a scheduler's address like 'tcp://node1:8786'."
            )
