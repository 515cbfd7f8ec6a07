"""One spelling for text that looks the same."""

import html
import re
import unicodedata

import ftfy

INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u200e\u200f\u2060\ufeff]")
# What UTF-8 looks like when read as Windows-1252, or Windows-1252 when read as Latin-1.
MISREAD = re.compile("[ÃÂ][\x80-\xbf‘’“”‰‡ƒš]|â€|[\x80-\x9f]")
ENTITY = re.compile(r"&#?\w{2,8};")


def tidy(text: str) -> str:
    """NFC, with single spaces, one paragraph a line, and encoding accidents undone."""
    if MISREAD.search(text):
        text = ftfy.fix_text(text, uncurl_quotes=False, fix_character_width=False)
    if "&" in text:
        text = ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    lines = unicodedata.normalize("NFC", INVISIBLE.sub("", text)).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
