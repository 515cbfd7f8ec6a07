"""The Scrapy process. Its reactor cannot be restarted, so each crawl runs in a new one."""

import asyncio
import ipaddress
import json
import sys
from collections.abc import AsyncIterator, Collection, Sequence
from typing import Any, ClassVar
from urllib.parse import urlsplit
from urllib.request import getproxies

from pydantic import TypeAdapter
from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.resolver import CachingThreadedResolver
from twisted.internet.defer import Deferred

from confliflow import __version__
from confliflow.crawlers.archive import Archive
from confliflow.crawlers.catalogue import catalogue
from confliflow.crawlers.fetch import Order
from confliflow.crawlers.politeness import AGENT, CONNECTIONS_PER_HOST, Fetcher
from confliflow.crawlers.urls import page_key
from confliflow.crawlers.walk import Walk
from confliflow.processes import exit_with

SETTINGS = {
    "LOG_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "COOKIES_ENABLED": False,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "DOWNLOAD_HANDLERS": dict.fromkeys(("file", "ftp", "s3", "data")),
    "DOWNLOAD_TIMEOUT": 60,
    "DOWNLOAD_WARNSIZE": 0,
    "CONCURRENT_REQUESTS": 0,
    "CONCURRENT_REQUESTS_PER_DOMAIN": CONNECTIONS_PER_HOST,
    # The Fetcher does these, so that each hop and each retry meets its rules.
    "REDIRECT_ENABLED": False,
    "METAREFRESH_ENABLED": False,
    "RETRY_ENABLED": False,
}


def check_address(address: str, host: str, named: Collection[str]) -> str:
    if host not in named and not ipaddress.ip_address(address).is_global:
        raise PermissionError(f"{host} has the private address {address}, and no source names it")
    return address


class PublicResolver(CachingThreadedResolver):
    """Checks the very address that will be connected to, so DNS cannot change in between."""

    named: ClassVar[set[str]] = set()

    def getHostByName(self, name: str, timeout: Sequence[int] = ()) -> Deferred[str]:
        return super().getHostByName(name, timeout).addCallback(check_address, name, self.named)


class NewsSpider(Spider):
    """Walks all the sources side by side."""

    name = AGENT
    order: Order
    reports: list[dict[str, Any]]

    async def start(self) -> AsyncIterator[Any]:
        order, archive = self.order, Archive(self.order.archive)
        fetcher = Fetcher(self.crawler.engine.download_async, order.settings.delay)
        known = set(map(page_key, archive.fetched(order.sources)))
        walks = [Walk(s, fetcher, archive, known, order.settings.max_pages) for s in order.sources]
        running = [asyncio.create_task(walk.run()) for walk in walks]
        progress = asyncio.create_task(_tell_progress(walks, running))
        try:
            self.reports += await asyncio.gather(*running)
        except OSError as error:
            _tell(error=str(error))
        progress.cancel()
        return
        yield


async def _tell_progress(walks: Sequence[Walk], running: Sequence[asyncio.Task[Any]]) -> None:
    while True:
        await asyncio.sleep(1)
        pages = sum(len(walk.new) for walk in walks)
        waiting = sum(min(walk.queue.qsize(), walk.max_pages - len(walk.new)) for walk in walks)
        left = waiting + sum(not task.done() for task in running)
        _tell(pages=pages, share=pages / max(pages + left, 1))


def _tell(**news: Any) -> None:
    print(json.dumps(news), flush=True)


def main() -> None:
    order = TypeAdapter(Order).validate_json(sys.stdin.read())
    exit_with(order.parent)
    # Nobody has checked where the catalogue's domains point today, so they are not trusted.
    listed = {outlet.url for outlet in catalogue()}
    named = [source.url for source in order.sources if source.url not in listed]
    PublicResolver.named = {
        urlsplit(url).hostname or "" for url in [*named, *getproxies().values()]
    }
    contact = f" (+{order.settings.contact})" if order.settings.contact else ""
    process = AsyncCrawlerProcess(
        SETTINGS
        | {"USER_AGENT": f"{AGENT}/{__version__}{contact}", "TWISTED_DNS_RESOLVER": PublicResolver}
    )
    reports: list[dict[str, Any]] = []
    process.crawl(NewsSpider, order=order, reports=reports)
    process.start(install_signal_handlers=False)
    _tell(reports=reports)


if __name__ == "__main__":
    main()
