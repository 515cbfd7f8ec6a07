"""Addresses to articles in one call: fetch, then extract."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from confliflow.crawlers.archive import Archive
from confliflow.crawlers.extract import Row, read_articles, write_articles
from confliflow.crawlers.fetch import fetch, tally_of
from confliflow.crawlers.health import Crawls, alerts, coverage
from confliflow.files import Place, locked, scratch_folder
from confliflow.progress import log
from confliflow.settings import CrawlSettings, ExtractSettings, Source, distinct_sources
from confliflow.tables import check_output, write_table
from confliflow.tally import Tally


def crawl(
    sources: str | Sequence[str | Source],
    out: Place,
    settings: CrawlSettings = CrawlSettings(),
    extraction: ExtractSettings = ExtractSettings(),
    *,
    state: Place | None = None,
    rejects: Place | None = None,
) -> Tally:
    """With `state`, raw pages are kept there, and `out` gets only what no earlier call gave.

    The figures hold each source's report under `sources`, and what needs a look under `alerts`.
    """
    check_output(out, rejects)
    named = [sources] if isinstance(sources, str) else sources
    wanted = distinct_sources(Source(s) if isinstance(s, str) else s for s in named)
    with ExitStack() as stack:
        folder = Path(state) if state else stack.enter_context(scratch_folder(Path(out), "pages"))
        stack.enter_context(locked(folder))
        archive = Archive(folder)
        record = fetch(wanted, folder, settings)
        number = len(archive.crawls()) + 1
        shards = [(shard, s) for s in wanted for shard in archive.shards(s).get(number, ())]
        source_of = {str(shard): source.url for shard, source in shards}
        yields = {source.url: Counter[str]() for source in wanted}

        days = Counter[tuple[str | None, str | None]]()

        def counted(rows: Iterator[Row]) -> Iterator[Row]:
            for row in rows:
                yields[source_of[row["origin"] or ""]][row["reason"] or ""] += 1
                if row["date"] and not row["reason"]:
                    days[row["news_outlet"], row["date"]] += 1
                yield row if state else row | {"origin": None}

        extracted = write_articles(counted(read_articles(shards, extraction)), out, rejects)
        record["days"] = [[*key, articles] for key, articles in days.items()]
        # Only now are the pages delivered. Had we been killed, the next call would deliver them.
        archive.close_crawl(
            record, {url: Tally(c.total(), c.pop("", 0), c) for url, c in yields.items()}
        )
        crawls = archive.crawls()
        write_table(folder / "coverage.csv", coverage(crawls, _articles_by_day(crawls)))
    problems = alerts(crawls)
    for problem in problems:
        log.warning("%s", problem)
    skipped = Counter(tally_of(record).rejected)
    return Tally(
        skipped.total() + extracted.rows_in,
        extracted.rows_out,
        skipped + Counter(extracted.rejected),
        {"sources": record["sources"], "alerts": problems},
    )


def _articles_by_day(crawls: Crawls) -> Counter[tuple[str, str]]:
    total = Counter[tuple[str, str]]()
    for outlet, day, articles in (entry for crawl in crawls for entry in crawl.get("days", ())):
        total[outlet, day] += articles
    return total
