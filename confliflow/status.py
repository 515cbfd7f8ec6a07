"""The state of a project, read from a few small files."""

import shutil
from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from confliflow.files import is_locked, read_versioned
from confliflow.journal import Outcome
from confliflow.operations import FLOWS
from confliflow.project import CODER, Project

FORMAT = 1
PUBLISHED = "published.json"
LOW_DISK_BYTES = 1_000_000_000
KILLED = "It was killed, or the disk was too full to record its end."


def status(project: Project) -> dict[str, Any]:
    published = project.output / PUBLISHED
    address = project.served_at()
    state: dict[str, Any] = {
        "project": project.config.title,
        "server": address,
        "next": {
            flow: due.isoformat()
            for flow in FLOWS
            if address and (due := project.config.schedule.next_run(flow, datetime.now(UTC)))
        },
        "runs": {flow: asdict(outcome) for flow, outcome in _last_runs(project).items()},
        "models": {
            task: {
                "champion": next(iter(registry.champions()[::-1]), None),
                "previous": next(iter(registry.champions()[-2::-1]), None),
                "last_verdict": (verdict := registry.last_verdict()) and asdict(verdict),
            }
            for task, registry in project.registries().items()
        },
        "published": read_versioned(published, FORMAT) if published.exists() else None,
        "free_bytes": shutil.disk_usage(project.folder).free,
    }
    return state | {"problems": [*_problems(state), *project.journal.outlets().values()]}


def _last_runs(project: Project) -> dict[str, Outcome]:
    is_running = is_locked(project.state)
    last: dict[str, Outcome] = {}
    for outcome in project.journal.outcomes():
        if outcome.state == "Running" and not is_running:
            outcome.state, outcome.error = "Crashed", KILLED
        last.setdefault(outcome.flow, outcome)
    return last


def _problems(state: dict[str, Any]) -> Iterator[str]:
    for flow, run in state["runs"].items():
        if run["state"] in ("Failed", "Crashed"):
            yield f"The last {flow} run {run['state'].lower()}. {run['error']}"
    for task, models in state["models"].items():
        verdict = models["last_verdict"]
        if verdict and verdict["action"] == "refused" and verdict["model"] != models["champion"]:
            yield f"The {task} {verdict['model']} was refused: {verdict['reason']}."
    champion = state["models"].get(CODER, {}).get("champion")
    if champion and state["published"] and state["published"]["model"] != champion:
        yield "The published table is still the earlier model's. The next run recodes it."
    if state["free_bytes"] < LOW_DISK_BYTES:
        yield f"The disk has only {state['free_bytes'] / 1e6:,.0f} MB free. Try `confliflow gc`."


def describe(state: dict[str, Any], timezone: str) -> str:
    def when(time: str) -> str:
        return f"{datetime.fromisoformat(time).astimezone(ZoneInfo(timezone)):%Y-%m-%d %H:%M %Z}"

    server = state["server"] or "not running"
    lines = [("Project", state["project"]), ("Server", server.removesuffix("/api"))]
    lines += [("Next", f"{flow} at {when(time)}") for flow, time in state["next"].items()]
    for task, models in state["models"].items():
        before = f", after {models['previous']}" if models["previous"] else ""
        lines.append(("Champion", f"{task} {models['champion']}{before}"))
    if table := state["published"]:
        coded = f"{table['rows']:,} articles, coded by {table['model']}"
        lines.append(("Published", f"{coded}, at {when(table['time'])}"))
    for flow, run in state["runs"].items():
        lines.append(("Last run", f"{flow} at {when(run['started'])}: {run['state']}"))
        lines += [("", note) for note in run["notes"]]
    if not state["runs"]:
        lines.append(("Last run", "none yet"))
    lines += [("Problem", problem) for problem in state["problems"]] or [("Problems", "none")]
    # Outlets' words are in these lines, and must not reach the terminal as control codes.
    return "\n".join(f"{name:<11}{''.join(filter(str.isprintable, text))}" for name, text in lines)
