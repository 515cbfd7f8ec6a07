"""Label Studio's tasks and exports, as plain rows."""

from collections.abc import Iterator, Sequence
from typing import Any

Row = dict[str, Any]


def is_task(item: Row) -> bool:
    return isinstance(item.get("data"), dict)


def rows_of(tasks: Sequence[Row]) -> list[Row]:
    """A row for each annotation, and an uncoded row for a task that has none.

    A question that was left alone in a submitted annotation means "none". If every answer to a
    question is one choice, its column holds names, and else lists.
    """
    answered = [(row, answers) for task in tasks for row, answers in _annotations(task)]
    given = [answers for _, answers in answered if answers is not None]
    for name in dict.fromkeys(name for answers in given for name in answers):
        cells = [answers.get(name, []) for answers in given]
        is_single = name != "spans" and all(len(cell) == 1 for cell in cells)
        for row, answers in answered:
            cell = None if answers is None else answers.get(name, [])
            row[name] = cell[0] if cell and is_single else cell
    return [row for row, _ in answered]


def _annotations(task: Row) -> Iterator[tuple[Row, dict[str, list[Any]] | None]]:
    submitted = [each for each in task.get("annotations") or () if not each.get("was_cancelled")]
    if not submitted:
        yield dict(task["data"]), None
    for annotation in submitted:
        answers: dict[str, list[Any]] = {}
        for result in annotation.get("result") or ():
            value = result.get("value") or {}
            if "choices" in value:
                answers.setdefault(result["from_name"], []).extend(value["choices"])
            elif "taxonomy" in value:  # each answer is a path from the root
                leaves = (path[-1] for path in value["taxonomy"])
                answers.setdefault(result["from_name"], []).extend(leaves)
            elif "labels" in value:
                answers.setdefault("spans", []).append(value)
        coder = annotation.get("completed_by")
        coder = coder.get("id") if isinstance(coder, dict) else coder
        yield task["data"] | {"annotator": coder}, answers
