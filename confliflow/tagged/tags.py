"""From tags to spans and back. A span is (start, end, type), and its end is not part of it."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

PREFIXED = re.compile(r"([A-Za-z])[-_](.+)")
# BILOU and BMES are IOBES under other letters.
PREFIXES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
UNKNOWN = re.compile(r"\d+|.+[-_][BIES]|")


class Span(NamedTuple):
    start: int
    end: int
    label: str


class UnknownTag(ValueError):
    pass


@lru_cache(maxsize=4096)
def parse(tag: str) -> tuple[str, str]:
    """The prefix and the type. A bare type has the prefix "", and `B` alone the type `SPAN`."""
    if tag in ("O", "o"):
        return "O", ""
    if tag in ("B", "I"):
        return tag, "SPAN"
    match = PREFIXED.fullmatch(tag)
    if match and match[1].upper() in PREFIXES:
        return PREFIXES[match[1].upper()], match[2]
    if match or UNKNOWN.fullmatch(tag):
        raise UnknownTag(tag)
    return "", tag


def lenient_spans(tags: Sequence[str]) -> list[Span]:
    """As conlleval reads them: any tag but O opens a span where it cannot continue one."""
    spans: list[Span] = []
    is_open = False
    for place, (prefix, label) in enumerate(map(parse, tags)):
        if is_open and prefix in ("I", "E", "") and spans[-1].label == label:
            spans[-1] = spans[-1]._replace(end=place + 1)
        elif prefix != "O":
            spans.append(Span(place, place + 1, label))
        is_open = prefix in ("B", "I", "")
    return spans


def strict_spans(tags: Sequence[str], closed: bool) -> list[Span]:
    """Only the spans that open as the scheme says, and that close so too if it is IOBES."""
    return [
        span
        for span in lenient_spans(tags)
        if parse(tags[span.start])[0] in ("B", "S", "")
        and (not closed or parse(tags[span.end - 1])[0] in ("E", "S"))
    ]


def is_iobes(rows: Iterable[Sequence[str]]) -> bool:
    return any(parse(tag)[0] in ("E", "S") for tags in rows for tag in tags)


def bio(spans: Iterable[Span], length: int) -> list[str]:
    tags = ["O"] * length
    for start, end, label in spans:
        tags[start:end] = [f"B-{label}", *[f"I-{label}"] * (end - start - 1)]
    return tags
