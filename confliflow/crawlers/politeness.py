"""Fetching one address, politely and safely. Every request of a crawl goes through here.

Scrapy's own middleware allows everything when robots.txt is down, ignores Crawl-delay and
Retry-After, and lets redirects leave the site, so these rules are kept here instead.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from urllib.parse import urljoin, urlsplit

from protego import Protego
from scrapy import Request
from scrapy.exceptions import DownloadCancelledError, IgnoreRequest
from scrapy.http import Response

from confliflow.crawlers.archive import MAX_PAGE_BYTES
from confliflow.crawlers.urls import absolute, site_of

AGENT = "confliflow"
CONNECTIONS_PER_HOST = 4
ATTEMPTS = 3
MAX_REDIRECTS = 5
MAX_WAIT_SECONDS = 300
# After this many failures in a row, a host is left alone until the next crawl.
MAX_FAILURES = 10
ROBOTS_BYTES = 512 * 1024
ROBOTS_SECONDS = 24 * 3600  # RFC 9309, section 2.4
TRY_AGAIN = (408, 429, *range(500, 600))


class Refused(Exception):
    """A page that was not fetched. A `passing` cause is worth another try in a later crawl."""

    def __init__(self, reason: str, detail: str = "", *, passing: bool = False) -> None:
        super().__init__(f"{reason} ({detail})" if detail else reason)
        self.reason, self.passing = reason, passing


class HostDown(Refused):
    """The page was not even asked for."""


@dataclass
class Host:
    delay: float
    last_request: float = float("-inf")
    paused_until: float = 0.0
    failures: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    connections: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(CONNECTIONS_PER_HOST)
    )

    async def wait(self) -> None:
        async with self.turn:
            while True:
                wait = max(self.last_request + self.delay, self.paused_until) - time.monotonic()
                if wait > MAX_WAIT_SECONDS:
                    raise HostDown(
                        f"the host asks for a pause of over {MAX_WAIT_SECONDS} s", passing=True
                    )
                if self.failures >= MAX_FAILURES:
                    raise HostDown("the host keeps failing", passing=True)
                if wait <= 0:
                    break
                await asyncio.sleep(wait)
            self.last_request = time.monotonic()


class Fetcher:
    def __init__(self, download: Callable[[Request], Awaitable[Response]], delay: float) -> None:
        self._download = download
        self._hosts: defaultdict[str, Host] = defaultdict(lambda: Host(delay))
        self._robots: dict[tuple[str, float], asyncio.Task[Protego]] = {}
        self._started = time.monotonic()

    async def get(self, url: str, max_bytes: int = MAX_PAGE_BYTES, obey: bool = True) -> Response:
        """A successful response, reached without leaving the site of `url`."""
        site = site_of(url)
        for _ in range(MAX_REDIRECTS + 1):
            if obey and not (await self.robots(url)).can_fetch(url, AGENT):
                raise Refused("disallowed by robots.txt")
            response = await self._request(url, max_bytes)
            location = (response.headers.get("Location") or b"").decode(errors="replace")
            if response.status in (301, 302, 303, 307, 308) and location:
                target = absolute(location, url)
                if target is None or site_of(target) != site:
                    raise Refused("redirects off the site", f"to {location[:200]!r}")
                url = target
            elif response.status != 200:
                raise Refused(f"HTTP {response.status}", passing=response.status in (401, 403))
            else:
                return response
        raise Refused("too many redirects")

    async def robots(self, url: str) -> Protego:
        address = urljoin(url, "/robots.txt")
        key = address, (time.monotonic() - self._started) // ROBOTS_SECONDS
        if key not in self._robots:
            self._robots[key] = asyncio.create_task(self._read_robots(address))
        return await self._robots[key]

    async def _read_robots(self, url: str) -> Protego:
        """RFC 9309, section 2.3.1: a missing file allows all, and an unreachable one nothing."""
        try:
            body = (await self.get(url, obey=False)).body[:ROBOTS_BYTES]
        except Refused as refusal:
            if not refusal.reason.startswith(("HTTP 2", "HTTP 4")) or refusal.reason == "HTTP 429":
                raise HostDown("robots.txt cannot be read", str(refusal), passing=True) from None
            body = b""
        rules = Protego.parse(body.decode("utf-8-sig", "replace"))
        host = self._host(url)
        host.delay = max(host.delay, rules.crawl_delay(AGENT) or 0)
        return rules

    def _host(self, url: str) -> Host:
        return self._hosts[urlsplit(url).netloc]

    async def _request(self, url: str, max_bytes: int) -> Response:
        host = self._host(url)
        meta = {"download_maxsize": max_bytes, "download_slot": urlsplit(url).netloc}
        for attempt in range(1, ATTEMPTS + 1):
            async with host.connections:
                await host.wait()
                pause = 0.0
                try:
                    response = await self._download(Request(url, meta=meta))
                except (DownloadCancelledError, IgnoreRequest):
                    raise Refused("too large") from None
                except Exception as error:  # Twisted and OpenSSL have no common base for theirs
                    refusal = Refused("no answer", " ".join(str(error).split())[:200], passing=True)
                else:
                    if response.status not in TRY_AGAIN:
                        host.failures = 0
                        return response
                    refusal = Refused(f"HTTP {response.status}", passing=True)
                    pause = _retry_after(response)
                pause = max(pause, max(host.delay, 0.1) * attempt)
                host.paused_until = max(host.paused_until, time.monotonic() + pause)
        host.failures += 1
        raise refusal


def _retry_after(response: Response) -> float:
    value = (response.headers.get("Retry-After") or b"0").decode("latin-1").strip()
    try:
        return (
            float(value)
            if value.isdigit()
            else parsedate_to_datetime(value).timestamp() - time.time()
        )
    except ValueError:
        return 0.0
