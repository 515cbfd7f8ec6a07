"""ACE 2005: a source `.sgm` file, and its annotation in `.apf.xml`."""

import html
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from confliflow.errors import ConfliflowError
from confliflow.progress import log
from confliflow.text_files import read_text

# Each kind of mention: what holds it, and the way to its characters.
MENTIONS = {
    "events": ("event", "event_mention/anchor/charseq"),
    "entities": ("entity", "entity_mention/head/charseq"),
}
LANGUAGES = {"english": "en", "chinese": "zh", "arabic": "ar"}  # as the corpus names its folders


def read_ace(source: Path, kind: str = "events") -> dict[str, Any]:
    """A row of `text` and `spans`: event triggers, or the heads of entities."""
    annotation = source.with_suffix(".apf.xml")
    if not annotation.exists():
        raise ConfliflowError(f"{source} has no {annotation.name} beside it.")
    # ACE's offsets count every character but those of the markup, and include their end.
    text = re.sub(r"<[^>]*>", "", read_text(source))
    try:
        root = ElementTree.parse(annotation)
    except ElementTree.ParseError as error:
        raise ConfliflowError(f"{annotation} is not valid XML: {error}.") from None
    holder, way = MENTIONS[kind]
    spans: list[dict[str, Any]] = []
    for item in root.iter(holder):
        label = (
            f"{item.get('TYPE')}:{item.get('SUBTYPE')}" if kind == "events" else item.get("TYPE")
        )
        for mention in item.iterfind(way):
            start, end = int(mention.get("START", 0)), int(mention.get("END", 0)) + 1
            if html.unescape(text[start:end]).split() != (mention.text or "").split():
                raise ConfliflowError(
                    f"{annotation}: {mention.text!r} is not at {start} in {source.name}."
                )
            if any(start < span["end"] and span["start"] < end for span in spans):
                log.warning("%s: %r has two labels; the first is kept", annotation, mention.text)
            else:
                spans.append({"start": start, "end": end, "label": label})
    language = next((LANGUAGES[p.lower()] for p in source.parts if p.lower() in LANGUAGES), None)
    return {"id": source.stem, "language": language, "text": text, "spans": spans}
