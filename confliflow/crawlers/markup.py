"""From a page's bytes to HTML that is safe to parse."""

import re
from itertools import accumulate

from bs4.dammit import EncodingDetector, UnicodeDammit
from w3lib.encoding import http_content_type_encoding

# An HTML parser's time grows with the square of the depth.
MAX_DEPTH = 5000
TOO_DEEP = "nested too deeply"
# All but the elements that need no closing tag.
CONTAINER = re.compile(
    rb"<(/?)(?!(?:p|li|d[dt]|t[dhr]|option|[bh]r|img|input|link|meta|source|col|area|wbr)\b)"
    rb"[a-z][^<>]*+(?<!/)>",
    re.I,
)


def is_too_deep(body: bytes) -> bool:
    if body.count(b"<") < 4 * MAX_DEPTH:
        return False
    depths = accumulate(-1 if tag[1] else 1 for tag in CONTAINER.finditer(body))
    return not body.startswith(b"%PDF") and any(depth > MAX_DEPTH for depth in depths)


def decode_page(body: bytes, content_type: str) -> str:
    """Valid UTF-8 is UTF-8, whatever is declared. Then the page's word beats the server's."""
    declared = EncodingDetector.find_declared_encoding(body, is_html=True)
    choices = ("utf-8", declared, http_content_type_encoding(content_type), "windows-1252")
    return UnicodeDammit(body, user_encodings=list(filter(None, choices))).unicode_markup or ""
