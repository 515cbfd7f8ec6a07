"""The cell of one row's token labels: a list of tags, or of spans."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from confliflow.errors import ConfliflowError
from confliflow.tables.columns import parse_list
from confliflow.tagged.conll import PLAIN_TAG
from confliflow.tagged.sentence import Sentence, to_characters
from confliflow.tagged.tags import Span, UnknownTag, lenient_spans, parse


def as_list(cell: Any, where: str) -> list[Any] | None:
    parsed = parse_list(cell) if isinstance(cell, str) else cell
    if cell is not None and not isinstance(parsed, list):
        raise ConfliflowError(f"{where}: {str(cell)[:60]!r} is not a list.")
    return parsed


def are_spans(cell: list[Any] | None) -> bool:
    return bool(cell and isinstance(cell[0], dict | list))


def with_tags(sentence: Sentence, tags: list[Any], where: str) -> Sentence:
    tokens, written = sentence.tokens or (), tuple(str(tag).strip() for tag in tags)
    if len(tokens) != len(tags):
        raise ConfliflowError(f"{where}: {len(tokens)} tokens, but {len(tags)} tags.")
    try:
        prefixes = {parse(tag)[0]: tag for tag in written}
        if "" in prefixes and prefixes.keys() - {"", "O"}:
            raise UnknownTag(prefixes[""])
    except UnknownTag as tag:
        raise ConfliflowError(
            f"{where}: the tag {str(tag)!r} is of no known scheme. Write BIO (B-PER, I-PER, O), "
            "IOBES, BILOU, or bare types."
        ) from None
    spans = to_characters(lenient_spans(written), tokens)
    return replace(sentence, tokens=tokens, tags=written, spans=tuple(spans))


def with_spans(sentence: Sentence, given: list[Any], where: str) -> Sentence:
    spans = sorted({_span(item, sentence.text, where) for item in given})
    for one, other in pairwise(spans):
        if other.start < one.end:
            both = " and ".join(repr(sentence.text[span.start : span.end]) for span in (one, other))
            raise ConfliflowError(f"{where}: the spans {both} overlap. Keep one of them.")
    return replace(sentence, spans=tuple(spans))


def _span(item: Any, text: str, where: str) -> Span:
    fields: Any = item if isinstance(item, dict) else {}
    try:
        start, end, label = (
            item
            if not fields
            else (
                fields.get("start", fields.get("start_offset")),
                fields.get("end", fields.get("end_offset")),
                fields.get("label") or fields["labels"][0],
            )
        )
        start, end = int(start), int(end)
    except (KeyError, IndexError, TypeError, ValueError):
        raise ConfliflowError(f"{where}: {item!r} is not a start, an end and a label.") from None
    if "labels" in fields and text[start:end] != fields.get("text"):
        # Label Studio's editor may count in UTF-16, where an emoji is two.
        units = text.encode("utf-16-le")
        if 2 * end <= len(units):
            start, end = (len(units[: 2 * n].decode("utf-16-le", "ignore")) for n in (start, end))
    marked = text[start:end]
    if not (0 <= start < end <= len(text) and marked.strip()):
        raise ConfliflowError(
            f"{where}: the span from {start} to {end} marks nothing in a text of {len(text)} "
            "characters."
        )
    # A mouse often takes in the space beside a word.
    return Span(end - len(marked.lstrip()), start + len(marked.rstrip()), str(label))


def are_tags(cells: Sequence[Any]) -> bool:
    lists = (as_list(cell, "") for cell in cells if cell and str(cell).startswith("["))
    tags = {str(tag) for cell in lists for tag in cell or ()}
    return bool(tags - {"O"}) and all(map(PLAIN_TAG.fullmatch, tags))
