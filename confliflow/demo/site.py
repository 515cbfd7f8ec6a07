"""The demo's news site: four outlets under one address, each found in another way."""

import random
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date, timedelta
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from confliflow.demo.writer import Brief, crime_brief, sport_brief
from confliflow.words import fold

FIRST_DAY = date(2024, 3, 1)
DAYS_APART = 3
LINKS_PER_PAGE = 10
# Name, language, and the way in. The last one reprints stories of the first.
OUTLETS = (
    ("Diario Sintético", "es", "/sitemap.xml"),
    ("Folha Sintética", "pt", "/folha/feed.xml"),
    ("Synthetic Times", "en", "/times/"),
    ("El Eco Sintético", "es", "/eco/feed.xml"),
)


@dataclass(frozen=True)
class Post:
    path: str
    day: date
    brief: Brief


def site_posts(per_outlet: int = 50) -> dict[str, list[Post]]:
    """The articles, by their folder."""
    dice = random.Random(0)
    diario, folha, times = (
        [
            (sport_brief if number % 5 == 4 else crime_brief)(language, dice)
            for number in range(per_outlet)
        ]
        for _, language, _ in OUTLETS[:3]
    )
    eco = [
        replace(b, paragraphs=(*b.paragraphs, "Con información de agencias.")) for b in diario[::4]
    ]
    briefs = {"diario": diario, "folha": folha, "times": times, "eco": eco}
    briefs["privado"] = [crime_brief("es", dice) for _ in range(3)]
    return {folder: _posts(folder, each) for folder, each in briefs.items()}


def build_site(address: str, per_outlet: int = 50) -> dict[str, str]:
    """Every page of the site, by its path."""
    posts = site_posts(per_outlet)
    return {
        "/robots.txt": f"User-agent: *\nDisallow: /privado/\nSitemap: {address}/sitemap.xml\n",
        "/sitemap.xml": _sitemap(address, posts["diario"] + posts["privado"]),
        "/folha/feed.xml": _feed(address, posts["folha"]),
        "/eco/feed.xml": _feed(address, posts["eco"]),
        **_section_pages("/times/", posts["times"]),
        **{post.path: _article(post) for each in posts.values() for post in each},
    }


def _posts(folder: str, briefs: list[Brief]) -> list[Post]:
    return [
        Post(
            f"/{folder}/{b.section}/{'-'.join(fold(b.title).split())}-{n}",
            FIRST_DAY + timedelta(DAYS_APART * n),
            b,
        )
        for n, b in enumerate(briefs)
    ]


def _page(title: str, head: str, main: str) -> str:
    return (
        f'<!doctype html><html><head><meta charset="utf-8"><title>{escape(title)}</title>{head}'
        f'</head><body><nav><a href="/times/">Synthetic news</a></nav><main>{main}</main>'
        "<footer>Synthetic text, made for the confliflow demo.</footer></body></html>"
    )


def _article(post: Post) -> str:
    head = (
        f'<meta property="article:published_time" content="{post.day}T12:00:00Z">'
        f'<meta property="article:section" content="{post.brief.section}">'
    )
    body = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in post.brief.paragraphs)
    return _page(
        post.brief.title, head, f"<article><h1>{escape(post.brief.title)}</h1>{body}</article>"
    )


def _sitemap(address: str, posts: list[Post]) -> str:
    entries = "".join(f"<url><loc>{address}{post.path}</loc></url>" for post in posts)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


def _feed(address: str, posts: list[Post]) -> str:
    items = "".join(f"<item><link>{address}{post.path}</link></item>" for post in posts)
    return f'<rss version="2.0"><channel>{items}</channel></rss>'


def _section_pages(path: str, posts: list[Post]) -> dict[str, str]:
    pages = {}
    for number, start in enumerate(range(0, len(posts), LINKS_PER_PAGE), 1):
        shown = posts[::-1][start : start + LINKS_PER_PAGE]
        links = "".join(f'<h2><a href="{p.path}">{escape(p.brief.title)}</a></h2>' for p in shown)
        if start + LINKS_PER_PAGE < len(posts):
            links += f'<a rel="next" href="{path}page/{number + 1}/">Older</a>'
        pages[path if number == 1 else f"{path}page/{number}/"] = _page(
            "Synthetic Times", "", links
        )
    return pages


@contextmanager
def serve_site(port: int = 0) -> Iterator[str]:
    """Serve the site on loopback, and yield its address."""
    pages: Mapping[str, str] = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = pages.get(self.path, "").encode()
            self.send_response(200 if body else 404)
            self.send_header(
                "Content-Type", "text/xml" if self.path.endswith(".xml") else "text/html"
            )
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", port), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        pages = build_site(address)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield address
        finally:
            server.shutdown()
