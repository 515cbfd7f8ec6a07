"""The body of an article, out of a page or a PDF."""

import re
from typing import Any

import trafilatura
from selectolax.lexbor import LexborHTMLParser

NEVER_TEXT = [
    *("head", "script", "style", "svg", "noscript", "template", "iframe", "img", "picture"),
    *("select", "button", "input", "nav", "footer", "aside"),
]
MIN_WORDS = 10
MAX_WALL_WORDS = 120
WALLS = {
    "paywall": re.compile(
        r"suscr[ií]b[ae]\w*\b.{0,60}\b(para|y) (seguir|sigue|leer|continuar|acced)"
        r"|(exclusiv[oa]|s[oó]lo|apenas|somente) para (suscriptores|assinantes)"
        r"|ya (eres|es) suscriptor"
        r"|j[aá] [eé] assinante|assine.{0,40}(continuar|ler)|subscribe.{0,30}(continue|read)"
        r"|subscribers only|already a subscriber|inicia sesi[oó]n para",
        re.I,
    ),
    "cookie notice": re.compile(
        r"\b(us(a|e|es|amos)|utiliza(mos)?|acept\w+|aceit\w+|accept)\b.{0,30}\bcookies", re.I
    ),
    "robot check": re.compile(
        r"(enable|activ\w+|habilit\w+|ative).{0,20}javascript|verify you are (a )?human", re.I
    ),
}


def read_body(tree: LexborHTMLParser) -> str:
    """Changes `tree`."""
    tree.strip_tags(NEVER_TEXT)
    return trafilatura.extract(tree.html or "", fast=True, include_comments=False) or ""


def read_with_newspaper(html: str, url: str | None, language: str | None) -> Any:
    import newspaper

    # It returns no text, and no error, unless it is told the language.
    known = language in newspaper.utils.get_available_languages()
    article = newspaper.Article(url or "", language=language if known else "en", fetch_images=False)
    article.config.MAX_TEXT = len(html)
    article.download(input_html=html)
    article.parse()
    return article


def read_pdf(data: bytes) -> tuple[str, str]:
    """The title and the text. Lines that the layout broke are joined again."""
    import pypdfium2

    with pypdfium2.PdfDocument(data) as document:
        title = document.get_metadata_value("Title")
        text = "\n".join(page.get_textpage().get_text_range() for page in document)
    # PDFium marks the hyphen of a word that was split over two lines.
    text = re.sub(r"[\ufffe\x02]\s*", "", text).replace("\r\n", "\n")
    return title, re.sub(r"(?<![.:!?”\n]) *\n(?!\n)", " ", text)


def fault_of(text: str) -> str | None:
    """Why a body is no article. A brief with a subscription pitch under it is one."""
    if len(text) < MAX_WALL_WORDS * 6:
        for reason, wall in WALLS.items():
            rest = " ".join(line for line in text.split("\n") if not wall.search(line))
            if wall.search(text) and (reason == "paywall" or len(rest) < len(text) / 2):
                return reason
    return "no text" if len(re.findall(r"[\u3000-\u9fff]|\w+", text[:2000])) < MIN_WORDS else None
