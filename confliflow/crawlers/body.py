"""The body of an article, out of a page or a PDF."""

import re
from collections import Counter
from typing import Any

import trafilatura
from selectolax.lexbor import LexborHTMLParser

NEVER_TEXT = [
    *("head", "script", "style", "svg", "noscript", "template", "iframe", "img", "picture"),
    *("select", "button", "input", "nav", "footer", "aside", "figcaption"),
]
ASIDE_WORDS = (
    "newsletter",
    "related",
    "relacionad",
    "tooltip",
    "rollover",
    "popup",
    "caption",
    "promo",
    "share",
)
ASIDES = ":is(div, p, span, ul, section, form, figure):is({})".format(
    ", ".join(f"[class*={word} i]" for word in ASIDE_WORDS)
)
MAX_ASIDE_CHARACTERS = 600
MIN_SHARE_OF_PARAGRAPHS = 0.5
TEASER = re.compile(
    r"\W*(((te|le) (puede|podr[ií]a) interesar|te recomendamos|puedes? (ver|leer)|related( \w+)?"
    r"|(lea|lee|leer|vea|mira|mire|leia|veja|saiba|read|see)"
    r"( (tambi[eé]n|tamb[eé]m|m[aá]i?s|adem[aá]s|more|also|next|aqu[ií]))?"
    r"|(tambi[eé]n|adem[aá]s)( (lee|lea|puedes? leer|te puede interesar))?"
    r"|m[aá]s informaci[oó]n|more|watch|also read|tags?|etiquetas)\s*([:|]|$)"
    r"|(s[ií]g[au][ea]?nos|follow us|siga-nos)\b"
    r"|(suscr[ií]b[ae][st]e|subscribe|sign up|assine|inscreva-se).*(newsletter|bolet[ií][nm]|canal)"
    r"|(advertisement|publicidade?|continua (depois|ap[oó]s) .{0,3}publicidade)\W*$)",
    re.I,
)
MAX_TEASER_CHARACTERS = 250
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
    """Changes `tree`. trafilatura is both faster and more exact on what is left."""
    tree.strip_tags(NEVER_TEXT)
    # Backwards, so that an element goes before the one that holds it.
    for node in reversed(tree.css(ASIDES)):
        if len(node.text()) < MAX_ASIDE_CHARACTERS and not node.css_first("h1, article"):
            node.decompose()
    for node in reversed(tree.css(":is(li, p, h2, h3, h4):has(a)")):
        linked = sum(len(link.text(strip=True)) for link in node.css("a"))
        if linked >= 0.9 * len(node.text(strip=True)):
            node.decompose()
    paragraphs = _join_parts(tree)
    html = tree.html or ""
    text = trafilatura.extract(html, fast=True, include_comments=False) or ""
    # The fast mode can miss a body. The full one then asks two more readers.
    if len(text) < MIN_SHARE_OF_PARAGRAPHS * paragraphs:
        text = trafilatura.extract(html, include_comments=False) or ""
    lines = text.split("\n")
    return "\n".join(x for x in lines if len(x) > MAX_TEASER_CHARACTERS or not TEASER.match(x))


def _join_parts(tree: LexborHTMLParser) -> int:
    """Rejoin a body that advertisements cut into like boxes, and count all paragraph text."""
    boxes, lengths = {}, Counter[int]()
    for paragraph in tree.css("p"):
        box: Any = paragraph.parent
        boxes[box.mem_id] = box
        lengths[box.mem_id] += len(paragraph.text(strip=True))
    kind = _kind(boxes[lengths.most_common(1)[0][0]]) if lengths else ("", None)
    parts = [box for box in boxes.values() if kind[1] and _kind(box) == kind]
    # Boxes that are nested, or in different <article> elements, are not parts of one body.
    if len(parts) > 1 and len({_enclosing(part, kind) for part in parts}) == 1:
        joined = "".join(part.inner_html for part in parts)
        for part in parts[1:]:
            part.decompose()
        parts[0].inner_html = joined
    return lengths.total()


def _kind(box: Any) -> tuple[str, str | None]:
    return box.tag, box.attributes.get("class")


def _enclosing(box: Any, kind: object) -> int | None:
    """The nearest <article>, the box itself included, or the nearest outer box of its kind."""
    node = box
    while node is not None and node.is_element_node:
        if node.tag == "article" or (node is not box and _kind(node) == kind):
            return int(node.mem_id)
        node = node.parent
    return None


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
