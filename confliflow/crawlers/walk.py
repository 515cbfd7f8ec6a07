"""One source's crawl: from its address, through indexes and listings, to new articles."""

import asyncio
import itertools
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urljoin, urlsplit

from scrapy.http import Response

from confliflow.crawlers import urls
from confliflow.crawlers.archive import MAX_PAGE_BYTES, Archive, ShardWriter
from confliflow.crawlers.discovery import (
    MAX_SITEMAP_BYTES,
    Link,
    is_article,
    read_index,
    read_listing,
)
from confliflow.crawlers.markup import TOO_DEEP, decode_page, is_too_deep
from confliflow.crawlers.politeness import CONNECTIONS_PER_HOST, Fetcher, HostDown, Refused
from confliflow.dates import read_day
from confliflow.settings import Source

# Steps from listing to listing, or from index to index. Turning a page is no step.
MAX_DEPTH = 3
MAX_LISTINGS = 10_000
MAX_FAILED_CRAWLS = 5
FEW_DEAD_LINKS = 2
OVER_LIMIT = "over max_pages"


@dataclass(frozen=True)
class Visit:
    link: Link
    depth: int = 0
    earlier: frozenset[str] = frozenset()  # the links on earlier pages of the same listing
    optional: bool = False  # a guess, whose failure is no fault of the source
    indexed: bool = False  # named by a sitemap or feed


class Walk:
    def __init__(
        self, source: Source, fetcher: Fetcher, archive: Archive, known: set[str], max_pages: int
    ) -> None:
        """`known` holds the keys of the pages that are kept. Walks share it, and add to it."""
        self.source, self.fetcher, self.archive = source, fetcher, archive
        self.known, self.max_pages = known, max_pages
        self.start = urls.absolute(source.url, "") or source.url
        self.site, self.path = urls.site_of(self.start), urlsplit(self.start).path.rstrip("/")
        self.memory = archive.memory(source)
        self.is_routine = self.memory.walked == repr(source)
        self.writer = ShardWriter(archive, source)
        self.queue: asyncio.PriorityQueue[tuple[Any, ...]] = asyncio.PriorityQueue()
        self.order = itertools.count()
        self.seen: set[str] = set()
        self.new: set[str] = set()
        self.sitemaps: dict[str, str] = {}
        self.listings = self.indexes = self.dead_links = 0
        self.rejected = Counter[str]()
        self.problems: list[str] = []
        self.missed_links = False  # a listing or index went unread

    async def run(self) -> dict[str, Any]:
        """Crawl, and say how it went: `finished`, `incomplete` or `failed`."""
        self.archive.remember(self.source, replace(self.memory, walked=None))
        await self._seed()
        workers = [asyncio.create_task(self._work()) for _ in range(CONNECTIONS_PER_HOST)]
        await self.queue.join()
        for worker in workers:
            worker.cancel()
        self.writer.commit()
        if self.listings > MAX_LISTINGS:
            self._note(f"stopped after {MAX_LISTINGS:,} listings; the site may have no end", True)
        elif self.rejected[OVER_LIMIT]:
            self._note(f"stopped at max_pages ({self.max_pages:,}); the next crawl goes on", True)
        reached = self.new or any(why.startswith(("already", "outside")) for why in +self.rejected)
        if self.dead_links > max(len(self.new), FEW_DEAD_LINKS):
            self._note(f"{self.dead_links:,} new links to articles lead nowhere", False)
        # A feed that has worked before may be empty on a quiet day. A section never is.
        if not (self.problems or reached or (self.is_routine and self.indexes)):
            self._note("no link led to an article", True)
        self.memory.walked = None if self.missed_links else repr(self.source)
        self.memory.sitemaps |= {} if self.missed_links else self.sitemaps
        self.archive.remember(self.source, self.memory)
        return {
            "url": self.source.url,
            "outlet": self.source.outlet,
            "status": "finished" if not self.problems else "incomplete" if reached else "failed",
            "problem": next(iter(self.problems), None),
            "pages": len(self.new),
            "rejected": dict(+self.rejected),
        }

    async def _seed(self) -> None:
        self._add(Visit(Link(self.start, "page")))
        for failed, crawls in self.memory.failures.items():
            if crawls < MAX_FAILED_CRAWLS:
                self._follow(Visit(Link(failed, "page"), 1))
        if self.path or urlsplit(self.start).query:
            return
        try:
            named = list((await self.fetcher.robots(self.start)).sitemaps)
        except Refused:
            return  # the start page meets the same refusal, and reports it
        for address in named or [urljoin(self.start, "/sitemap.xml")]:
            if (url := urls.absolute(address, self.start)) and urls.site_of(url) == self.site:
                self._add(Visit(Link(url, "index"), optional=not named))

    def _add(self, visit: Visit) -> None:
        key = urls.page_key(visit.link.url)
        if key in self.seen:
            return
        self.seen.add(key)
        if key in self.known:
            self.rejected["already fetched"] += 1
            return
        # The ways in come first. Then articles, newest first, in case a limit cuts in.
        day = read_day(visit.link.published or visit.link.modified or "")
        rank = (
            visit.depth > 0 or visit.link.role == "next",
            not visit.link.is_story,
            -day.toordinal() if day else 0,
        )
        self.queue.put_nowait((*rank, next(self.order), visit))

    def _follow(self, visit: Visit) -> None:
        link = visit.link
        shape = urls.shape_of(link.url)
        key = urls.page_key(link.url)
        if key in self.seen or (shape == "other" and link.role != "article"):
            return
        if link.role == "index":
            changed = read_day(link.modified or "")
            is_old = self.source.since and changed and changed < self.source.since
            is_read = self.is_routine and self.memory.sitemaps.get(link.url, "") == link.modified
            if urls.site_of(link.url) == self.site and not (is_old or is_read):
                self._add(visit)
            return
        objection = self._objection(link, shape)
        if objection is None:
            self._add(visit)
        elif link.is_story:
            self.seen.add(key)
            self.rejected[objection] += 1

    def _objection(self, link: Link, shape: urls.Shape) -> str | None:
        day = read_day(link.published or "") or urls.day_in(link.url)
        changed = read_day(link.modified or "")
        if urls.site_of(link.url) != self.site:
            return "off the site"
        sections = urls.sections_in(link.url, shape == "listing")
        if sections and shape == "unknown":  # it may be a section's own page
            sections = urls.sections_in(link.url, True)
        if not urls.is_wanted_section(self.source, sections):
            return "outside the sections"
        # The exact day depends on the time zone, and extraction settles it.
        if not urls.is_wanted_day(self.source, day, 1) or not urls.is_wanted_day(
            replace(self.source, until=None), changed, 1
        ):
            return "outside the dates"
        if self.memory.failures.get(link.url, 0) >= MAX_FAILED_CRAWLS:
            return "failed in earlier crawls"
        return None

    async def _work(self) -> None:
        while True:
            visit = (await self.queue.get())[-1]
            try:
                await self._visit(visit)
            except Refused as refusal:
                self._refused(visit, refusal)
            except Exception as error:  # one bad page must not stop the walk, nor pass unseen
                self._note(f"{visit.link.url}: {type(error).__name__}: {error}", True)
            finally:
                self.queue.task_done()

    async def _visit(self, visit: Visit) -> None:
        link = visit.link
        if len(self.new) >= self.max_pages or self.listings > MAX_LISTINGS:
            raise Refused(OVER_LIMIT)
        is_index = link.role == "index" or link.url == self.start
        response = await self.fetcher.get(
            link.url, MAX_SITEMAP_BYTES if is_index else MAX_PAGE_BYTES
        )
        self.memory.failures.pop(link.url, None)
        content_type = (response.headers.get("Content-Type") or b"").decode("latin-1")
        if response.body.startswith(b"%PDF"):
            return self._keep(link, response, content_type)
        if (entries := read_index(response.body, response.url)) is not None:
            return self._read_index(visit, entries)
        if link.role == "index":
            raise Refused("not a sitemap or feed")
        if content_type and not content_type.lower().startswith(("text/", "application/xhtml")):
            raise Refused("not a web page")
        if is_too_deep(response.body):
            raise Refused(TOO_DEEP)
        shape = urls.shape_of(response.url)
        if link.role == "article" and (shape != "listing" or response.url == link.url):
            return self._keep(link, response, content_type)
        html = decode_page(response.body, content_type)
        # A source is a way in, even a section with a long introduction.
        is_listing = link.role == "next" or (link.url == self.start and shape != "article")
        if not is_listing and is_article(html, shape):
            return self._keep(link, response, content_type)
        # Neither story nor list may be a story in a new design. Kept, it raises an alert, and can
        # be read once the source has a selector.
        if visit.indexed and shape != "listing" and not read_listing(html, response.url)[1]:
            return self._keep(link, response, content_type)
        return self._read_listing(visit, html, response.url)

    def _keep(self, link: Link, response: Response, content_type: str) -> None:
        key = urls.page_key(response.url)
        if len(self.new) >= self.max_pages:
            raise Refused(OVER_LIMIT)
        if key != urls.page_key(link.url):
            self.memory.aliases.append(link.url)
        if key in self.known:
            self.rejected["already fetched"] += 1
            return
        self.known.add(key)
        self.new.add(key)
        self.writer.add(response.url, response.body, content_type, link.published)

    def _read_index(self, visit: Visit, entries: list[Link]) -> None:
        self.listings += 1
        self.indexes += 1
        # A day alone cannot tell whether a sitemap changed again after it was read.
        if visit.link.modified and ":" in visit.link.modified:
            self.sitemaps[visit.link.url] = visit.link.modified
        for link in entries:
            if link.role != "index" or visit.depth < MAX_DEPTH:
                depth = visit.depth + 1 if link.role == "index" else 1
                self._follow(Visit(link, depth, indexed=True))

    def _read_listing(self, visit: Visit, html: str, url: str) -> None:
        self.listings += 1
        is_start = visit.depth == 0
        if visit.depth > MAX_DEPTH or not (is_start or urlsplit(url).path.startswith(self.path)):
            return
        links, stories = read_listing(html, url)
        goes_on = any(map(self._is_news, stories - visit.earlier))
        for link in sorted(links, key=lambda link: link.role != "index"):
            is_inside = urlsplit(link.url).path.startswith(self.path)
            if link.role == "next":
                if goes_on:
                    self._follow(Visit(link, visit.depth, visit.earlier | stories))
            elif link.role == "index":
                if is_start and (is_inside or self.path.rpartition("/")[2] in link.url):
                    self._follow(Visit(link, optional=True))
            elif is_inside or link.url in stories:
                self._follow(Visit(link, visit.depth + 1))

    def _is_news(self, url: str) -> bool:
        """Whether a link is a reason to turn to the next page of its listing."""
        shape, key = urls.shape_of(url), urls.page_key(url)
        if shape in ("listing", "other") or urls.site_of(url) != self.site:
            return False
        if not self.is_routine:
            return urls.is_wanted_day(replace(self.source, until=None), urls.day_in(url), 1)
        # A whole crawl has passed here, so all that lies beyond the known links is known too.
        is_new = key in self.new or key not in self.known
        return is_new and self._objection(Link(url, "page"), shape) is None

    def _refused(self, visit: Visit, refusal: Refused) -> None:
        link = visit.link
        is_way_in = link.url == self.start or link.role in ("index", "next")
        is_way_in = is_way_in or urls.shape_of(link.url) == "listing"
        if link.url == self.start or (refusal.passing and not visit.optional):
            self._note(f"{link.url}: {refusal}", is_way_in)
        elif link.role == "index" and not visit.optional and refusal.reason == "too large":
            self._note(f"{link.url}: {refusal}", True)
        if refusal.reason == OVER_LIMIT or not is_way_in:
            self.rejected[refusal.reason] += 1
        if is_way_in or refusal.reason in (OVER_LIMIT, "disallowed by robots.txt"):
            return
        self.dead_links += link.is_story and link.url not in self.memory.failures
        # A feed may announce a page just before it exists, so a 404 is tried again too.
        worth_retrying = refusal.passing or refusal.reason == "HTTP 404"
        cost = 0 if isinstance(refusal, HostDown) else 1 if worth_retrying else MAX_FAILED_CRAWLS
        self.memory.failures[link.url] = self.memory.failures.get(link.url, 0) + cost

    def _note(self, problem: str, missed_links: bool) -> None:
        self.problems.append(problem)
        self.missed_links |= missed_links
