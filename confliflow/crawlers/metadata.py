"""A page's title, day of first publication and section."""

import html
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from confliflow.crawlers.urls import day_in, timezone_of
from confliflow.dates import read_day
from confliflow.words import fold

PUBLISHED_TAGS = (
    "article:published_time",
    "datepublished",
    "og:published_time",
    "og:article:published_time",
    "cxenseparse:recs:publishtime",
    "parsely-pub-date",
    "sailthru.date",
    "publishdate",
    "publish-date",
    "publish_date",
    "publication_date",
    "pubdate",
    "dc.date.issued",
    "dcterms.issued",
    "dcterms.created",
    "dc.date",
    "date",
)
DATE_NODES = (
    "time, [itemprop=datePublished], [class*=date i], [class*=fecha i], [class*=publi i], "
    "[class*=posted i], [class*=byline i], [class*=time i], [class~=data], [id*=fecha i]"
)
PUBLISHED_WORDS = re.compile(r"\b(?:publicad[oa]|published|posted|postado)\b(.{0,60})", re.I | re.S)
CHANGED_WORDS = re.compile(r"a[c]?tualiza|updated|modifi", re.I)
IN_UTC = re.compile(r"\d ?(Z|\+00:?00|GMT|UTC)$")
TITLE_BREAK = re.compile(r"\s+[|–—·»-]\s+|\s+::\s+")
MAX_DATE_TEXT = 120
NODES_AROUND_HEADLINE = (25, 120)


@dataclass(frozen=True)
class Head:
    """What a page declares: its meta tags, and the article in its JSON-LD."""

    tags: dict[str, str]
    article: dict[str, Any]
    title: str
    canonical: str | None

    def field(self, name: str) -> str:
        value = self.article.get(name)
        value = value[0] if isinstance(value, list) and value else value
        return html.unescape(value).strip() if isinstance(value, str) else ""

    @property
    def section(self) -> str | None:
        return self.tags.get("article:section") or self.field("articleSection") or None


def read_head(tree: LexborHTMLParser) -> Head:
    tags: dict[str, str] = {}
    for node in tree.css("meta[content]"):
        attributes = node.attributes
        for key in ("property", "name", "itemprop"):
            if (name := attributes.get(key)) and (content := attributes["content"]):
                tags.setdefault(name.lower(), content.strip())
    things: list[dict[str, Any]] = []
    for node in tree.css('script[type="application/ld+json"]'):
        with suppress(ValueError, RecursionError):
            things += _things(json.loads(node.text(), strict=False))
    articles = [t for t in things if re.search("Article|Posting|Report", str(t.get("@type")))]
    pages = [t for t in things if "WebPage" in str(t.get("@type")) and "datePublished" in t]
    title, canonical = tree.css_first("title"), tree.css_first("link[rel=canonical][href]")
    return Head(
        tags,
        next(iter(articles + pages), {}),
        title.text().strip() if title else "",
        canonical.attributes["href"] if canonical else tags.get("og:url"),
    )


def _things(data: Any) -> Iterator[dict[str, Any]]:
    if isinstance(data, list):
        for item in data:
            yield from _things(item)
    elif isinstance(data, dict):
        yield data
        yield from _things([data.get("@graph"), data.get("mainEntity")])


def find_headline(tree: LexborHTMLParser, head: Head) -> tuple[str, Any]:
    """The title as readers see it, and its element: the heading most like the declared titles."""
    declared = [head.field("headline"), head.tags.get("og:title", ""), head.title]
    vocabularies = [set(fold(title).split()) for title in declared if title]
    site = fold(head.tags.get("og:site_name", "")).split()

    def likeness(node: Any) -> float:
        words = fold(node.text()).split()
        if not words or words == site:
            return 0
        shared = max((len(v & set(words)) / len(v | set(words)) for v in vocabularies), default=1)
        return shared + 0.3 * (node.tag == "h1" and len(words) > 3)

    best = max(tree.css("h1, h2"), key=likeness, default=None)
    if best is not None and likeness(best) >= (0.4 if best.tag == "h1" else 0.6):
        return best.text(), best
    return declared[0] or max(TITLE_BREAK.split(declared[1] or declared[2]), key=len), None


def find_day(
    tree: LexborHTMLParser,
    head: Head,
    headline: Any,
    *,
    url: str | None,
    listed: str | None,
    day_first: bool | None,
    timezone: str | None,
) -> tuple[date | None, str | None]:
    """The day, and where it was found. A date of change, or of another article, is never used."""

    def candidates() -> Iterator[tuple[str, str]]:
        yield from (("meta", head.tags.get(name, "")) for name in PUBLISHED_TAGS[:1])
        yield "json-ld", head.field("datePublished")
        yield from (("meta", head.tags.get(name, "")) for name in PUBLISHED_TAGS[1:])
        yield "feed", listed or ""
        marked = tree.css_first("[itemprop=datePublished], time[pubdate], time.published")
        yield "page", _date_text(marked) if marked else ""
        yield "url", str(url and day_in(url))
        yield from (("page", text) for text in _near(tree, headline))

    for source, text in candidates():
        # UTC is no outlet's own time, so there the country of the domain is a better guess.
        zone = timezone or (timezone_of(url) if IN_UTC.search(text) else None)
        if text and (day := read_day(text, day_first, zone)):
            return day, source
    return None, None


def _date_text(node: Any) -> str:
    attributes = node.attributes
    return attributes.get("datetime") or attributes.get("content") or node.text(separator=" ")


def _near(tree: LexborHTMLParser, headline: Any) -> Iterator[str]:
    """Date lines around the headline. Further off are other articles' dates, and today's."""
    if headline is None or tree.body is None:
        return
    nodes = list(tree.body.traverse())
    place = next((n for n, node in enumerate(nodes) if node.mem_id == headline.mem_id), 0)
    before, after = NODES_AROUND_HEADLINE
    dated = {node.mem_id for node in tree.css(DATE_NODES)}
    furniture = tree.css("nav, aside, body > header, body > footer")
    inside = ({node.mem_id for node in part.traverse()} for part in furniture)
    elsewhere = {node for part in inside if headline.mem_id not in part for node in part}
    for node in nodes[place + 1 : place + after] + nodes[max(place - before, 0) : place][::-1]:
        if node.mem_id in elsewhere or node.tag in ("script", "style"):
            continue
        text = " ".join(node.text(separator=" ").split())
        if len(text) > MAX_DATE_TEXT or CHANGED_WORDS.search(node.attributes.get("class") or ""):
            continue
        if node.tag == "time" and node.parent and not CHANGED_WORDS.search(text):
            label = node.prev.text() if node.prev else ""
            if not CHANGED_WORDS.search(label):
                yield _date_text(node)
        elif published := PUBLISHED_WORDS.search(text):
            yield CHANGED_WORDS.split(published[1])[0]
        elif node.mem_id in dated or len(text.split()) <= 8:
            label = node.prev.text()[-40:] if node.prev else ""
            yield "" if CHANGED_WORDS.search(label) else CHANGED_WORDS.split(text)[0]
