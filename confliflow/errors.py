"""The error that users see."""

import difflib
from collections.abc import Iterable


class ConfliflowError(Exception):
    """A problem that the user can fix. The message names the cause and the way out."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """End a message with the nearest valid choice, or else with the choices."""
    valid = list(choices)
    nearest = difflib.get_close_matches(wrong, valid, n=1, cutoff=0.7)
    if nearest:
        return f"Did you mean {nearest[0]!r}?"
    shown = ", ".join(repr(choice[:30]) for choice in valid[:20])
    return f"Choose from {shown}{', ...' if len(valid) > 20 else ''}."


def explain(error: Exception) -> str:
    """An error in a line, for someone who will see no traceback."""
    if isinstance(error, OSError):
        return f"{error.filename or 'cannot go on'}: {error.strerror or error}."
    return str(error) if isinstance(error, ConfliflowError) else f"{type(error).__name__}: {error}"
