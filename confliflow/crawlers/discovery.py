"""Reading the links out of sitemaps, feeds and section pages."""

import gzip
import io
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

from lxml import etree
from selectolax.lexbor import LexborHTMLParser

from confliflow.crawlers.urls import Shape, absolute, page_number, shape_of

MAX_SITEMAP_BYTES = 60_000_000  # the sitemap protocol allows 50 MiB
XML_ROOT = re.compile(rb"<(?:\w+:)?(urlset|sitemapindex|rss|feed|RDF|html|body)[\s>]", re.I)
DECLARES_ARTICLE = re.compile(
    r"""og:type["'][^>]{0,40}["']article|["']article["'][^>]{0,40}og:type"""
    r"""|"@type"\s*:\s*\[?\s*"(\w*Article|BlogPosting)"|article:published_time"""
)
NEXT_WORDS = re.compile(
    r"\W*(p[aá]gina )?(siguientes?|pr[oó]xim[ao]|next( page)?|older( \w+)?|(\w+ )?anteriores"
    r"|m[aá]s (noticias|notas|antiguas)|mais (not[ií]cias|antigas)"
    r"|(cargar|ver|carregar) m[aá]i?s)\W*",
    re.I,
)
FURNITURE = "nav, footer, aside, body > header, script, style"


@dataclass(frozen=True)
class Link:
    url: str
    # An index is a sitemap or a feed. A plain page may turn out an article or a listing.
    role: Literal["index", "article", "page", "next"]
    published: str | None = None
    modified: str | None = None

    @property
    def is_story(self) -> bool:
        """Whether it is taken for an article before it is fetched."""
        return self.role == "article" or (self.role == "page" and shape_of(self.url) == "article")


def read_index(body: bytes, url: str) -> list[Link] | None:
    """The entries of a sitemap or feed, told by its content. None if it is neither."""
    if body.startswith(b"\x1f\x8b"):
        body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_SITEMAP_BYTES + 1)
        if len(body) > MAX_SITEMAP_BYTES:
            raise ValueError(f"it unpacks to over {MAX_SITEMAP_BYTES:,} bytes")
    body = body.lstrip(b"\xef\xbb\xbf \t\r\n")
    if body.startswith((b"http://", b"https://")):
        lines = (absolute(line, url) for line in body.decode(errors="replace").split())
        return [Link(line, "page") for line in lines if line]
    kind = XML_ROOT.search(body, 0, 4096)
    if not kind or kind[1].lower() in (b"html", b"body"):
        return None
    parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True)
    # Feeds often leave the & of a query bare, and recovery would cut the address there.
    parts = re.split(rb"(<!\[CDATA\[.*?\]\]>)", body, flags=re.S)
    parts[::2] = [re.sub(rb"&(?!#?\w+;)", b"&amp;", part) for part in parts[::2]]
    root = etree.fromstring(b"".join(parts), parser)
    if root is None:
        return None
    entries = (
        root.iterchildren("{*}url", "{*}sitemap")
        if kind[1].lower() in (b"urlset", b"sitemapindex")
        else root.iter("{*}item", "{*}entry")
    )
    return [link for entry in entries if (link := _entry(entry, url))]


def _entry(entry: Any, base: str) -> Link | None:
    def first(*paths: str) -> str | None:
        return next(filter(None, ((entry.findtext(path) or "").strip() for path in paths)), None)

    kind = etree.QName(entry).localname
    alternates = (
        link.get("href") or link.text
        for link in entry.iterchildren("{*}link")
        if link.get("rel", "alternate") == "alternate" and kind in ("item", "entry")
    )
    address = first("{*}loc") or next(filter(None, alternates), None)
    address = address or first("{*}guid[@isPermaLink='true']")
    url = absolute(address, base) if address else None
    if url is None:
        return None
    published = first("{*}news/{*}publication_date", "{*}pubDate", "{*}published", "{*}date")
    modified = first("{*}lastmod", "{*}updated")
    if kind == "sitemap":
        return Link(url, "index", None, modified)
    return Link(url, "page" if kind == "url" and not published else "article", published, modified)


def is_article(html: str, shape: Shape) -> bool:
    """Whether a page is one story, rather than a list of them."""
    declared = bool(DECLARES_ARTICLE.search(html))
    if shape == "listing" or (declared and shape == "article"):
        return shape == "article"
    tree = LexborHTMLParser(html)
    for node in reversed(tree.css(FURNITURE)):
        node.decompose()
    links = [link.text(strip=True) for link in tree.css("a[href]")]
    tree.strip_tags(["a"])
    prose = Counter[int]()
    for node in tree.css("p, br"):
        if node.parent is not None:
            run = node if node.tag == "p" else node.prev
            prose[node.parent.mem_id] += len(run.text(strip=True)) if run else 0
    longest, linked = max(prose.values(), default=0), sum(map(len, links))
    if shape == "article":
        return longest >= 400 or sum(text.count(" ") >= 3 for text in links) < 8
    if declared:
        return longest >= 400 or longest >= linked
    return longest >= 1000 or longest > max(2 * linked, 50)


def read_listing(html: str, url: str) -> tuple[list[Link], frozenset[str]]:
    """A section page's links, and those of them that are not in its menus."""
    tree = LexborHTMLParser(html)
    declared = tree.css_first("base[href]")
    base = absolute(declared.attributes["href"] or "", url) if declared else None

    def address(node: Any) -> str | None:
        return absolute(node.attributes.get("href") or "", base or url)

    links = []
    for node in tree.css("a[href], link[rel=next], link[type*=rss], link[type*=atom]"):
        if not (target := address(node)):
            continue
        number = page_number(target)
        if "next" in (node.attributes.get("rel") or "") or number == (page_number(url) or 1) + 1:
            links.append(Link(target, "next"))
        elif node.tag == "link":
            links.append(Link(target, "index"))
        elif number is None:
            is_next = NEXT_WORDS.fullmatch(node.text(strip=True)[:40])
            links.append(Link(target, "next" if is_next else "page"))
    for node in reversed(tree.css(FURNITURE)):
        node.decompose()
    pages = {link.url for link in links if link.role == "page"}
    return links, frozenset(pages.intersection(map(address, tree.css("a[href]"))))
