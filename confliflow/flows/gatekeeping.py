"""From a reason to train to the gate's verdict, for the model of any task."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from confliflow.evaluation.gate import Marks, Verdict, judge
from confliflow.files import scratch_folder
from confliflow.flows.cockpit import show_verdict
from confliflow.flows.reasons import STORIES, Basis, weigh
from confliflow.flows.task import Run
from confliflow.registry import Action, Event, Model
from confliflow.tables import write_table

# Given the champion and the challenger: the marks of each, and which stories are settled.
Contest = Callable[[Model, Model], tuple[Marks, Marks, np.ndarray]]


def has_reason(run: Run, task: str, basis: Basis, force: bool) -> bool:
    last = run.project.registry(task).last_trained()
    is_due, why = weigh(basis, last, run.project.config.retrain)
    if is_due or force:
        run.note(f"Training a {task}: {why if is_due else 'it was asked for'}.")
    else:
        run.note(f"Not retraining the {task}: {why}.")
    return is_due or force


def challenge(
    run: Run,
    task: str,
    basis: Basis,
    files: Mapping[str, Path],
    record: Mapping[str, Any],
    contest: Contest,
) -> Event:
    """Keep a new model, with `files` and `record`, and log what the gate makes of it."""
    registry = run.project.registry(task)
    with scratch_folder(run.project.state / "stories", "basis") as folder:
        write_table(folder / STORIES, basis.stories)
        challenger = registry.add(
            {**files, STORIES: folder / STORIES},
            {**record, "settings": basis.settings, "labels": basis.labels},
        )
    champion = registry.champion()
    if champion is None:
        verdict = Verdict(True, "it is the first")
    elif champion == challenger:
        verdict = Verdict(False, "it is the champion over again")
    else:
        tests = registry.tests_this_year()
        verdict = judge(*contest(champion, challenger), tests, run.project.config.gate)
    action: Action = "promoted" if verdict.promote else "refused"
    event = registry.append(Event(action, challenger.id, verdict.reason, verdict.figures))
    message = f"The {task} {challenger.id} was {action}: {verdict.reason}."
    if not verdict.promote and champion != challenger:
        message += " `confliflow promote` overrules the gate."
        run.alert("refusal", message)
    run.note(message)
    show_verdict(run.project, task, event)
    return event
