"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence


def escaped(text: object) -> str:
    # An underscore inside a word is no emphasis, and column names are full of them.
    signs = r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(signs, r"\\\g<0>", " ".join(str(text).split()))


def markdown_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], numeric: bool = False
) -> str:
    """With `numeric`, all columns but the first are set to the right."""
    rule = ["---"] + ["---:" if numeric else "---"] * (len(header) - 1)
    head, *body = (map(escaped, row) for row in (header, *rows))
    return "\n".join(f"| {' | '.join(line)} |" for line in (head, rule, *body))
