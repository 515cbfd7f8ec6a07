"""Telling the project's webhook of failures, outlets in trouble and refused models."""

import html
from typing import Literal

from confliflow.progress import log

TIMEOUT_SECONDS = 10
# `serve` leaves the webhook here, for a run that finds the project file broken.
WEBHOOK_VARIABLE = "CONFLIFLOW_SERVED_WEBHOOK"

Kind = Literal["failure", "outlet", "refusal"]


def alert(webhook: str, project: str, kind: Kind, message: str) -> str | None:
    """Post the message as JSON. A webhook that is down stops nothing: the reason is returned."""
    import httpx

    if not webhook:
        return None
    # Chat services show `text`, and would read an outlet's <angle brackets> as links or mentions.
    text = html.escape(f"{project}: {message}", quote=False)
    body = {"project": project, "kind": kind, "message": message, "text": text}
    try:
        answer = httpx.post(webhook, json=body, timeout=TIMEOUT_SECONDS)
        fault = None if answer.is_success else f"HTTP {answer.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        fault = type(error).__name__  # its message may hold the address, which is a secret
    if fault is None:
        return None
    log.warning("%s", problem := f"The webhook did not take an alert ({fault}).")
    return problem
