"""Plain text, MultiUN's XML and DGT's TMX: files that each hold one document."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from lxml import etree

from confliflow.articles import article_table, read_article
from confliflow.errors import ConfliflowError
from confliflow.files import kind_of, open_bytes
from confliflow.text_files import MAX_CHARACTERS

DOCUMENT_KINDS = (".txt", ".xml", ".tmx")
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def read_documents(path: Path, language: str) -> Iterator[pa.Table]:
    """`language` picks the side of a translation memory."""
    if kind_of(path) == ".txt":
        yield article_table([{"text": read_article(path)}])
        return
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        with open_bytes(path) as file:
            content = file.read(MAX_CHARACTERS + 1)
        if len(content) > MAX_CHARACTERS:
            raise ConfliflowError(f"{path} has over {MAX_CHARACTERS:,} bytes, which is the limit.")
        root = etree.fromstring(content, parser)
    except etree.XMLSyntaxError as error:
        raise ConfliflowError(f"{path} is not well-formed XML: {error}") from None
    is_memory = root.tag == "tmx"
    yield article_table(
        [_translation_memory(root, language, path) if is_memory else _multiun(root, path)]
    )


def _multiun(root: Any, path: Path) -> dict[str, str | None]:
    if root.find(".//s") is None and root.find(".//body") is None:
        raise ConfliflowError(f"{path} is not a MultiUN document: it has no <s> sentences.")
    paragraphs: dict[Any, list[str]] = {}
    for sentence in root.iter("s"):
        # The tokenised release puts each word in an element of its own.
        gap = " " if sentence.find(".//w") is not None else ""
        paragraphs.setdefault(sentence.getparent(), []).append(gap.join(sentence.itertext()))
    text = "\n".join(" ".join(" ".join(sentences).split()) for sentences in paragraphs.values())
    return {
        "text": text,
        "news_outlet": "MultiUN",
        "title": root.get("id"),
        "date": root.get("date"),
    }


def _translation_memory(root: Any, language: str, path: Path) -> dict[str, str | None]:
    sides: dict[str, list[str]] = {}
    for variant in root.iter("tuv"):
        code = (variant.get(XML_LANG) or variant.get("lang") or "")[:2].lower()
        # Inline elements other than <hi> hold formatting codes, not text.
        sides.setdefault(code, []).append("".join(variant.xpath("seg/text() | seg/hi//text()")))
    if len(sides) == 1:
        (language,) = sides
    return {
        "text": "\n".join(sides.get(language, ())),
        "language": language,
        "title": root.findtext(".//prop[@type='Txt::Doc. No.']") or path.stem,
    }
