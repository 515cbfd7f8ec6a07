"""Saved pages to articles, on all cores."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from joblib import Parallel, delayed

from confliflow.articles import article_table, divide
from confliflow.crawlers.archive import PAGE_KINDS, Page, read_pages
from confliflow.crawlers.article import read_article
from confliflow.files import Place, Places, find_files, origin_of
from confliflow.processes import exit_with
from confliflow.progress import track
from confliflow.settings import ExtractSettings, Source
from confliflow.tables import check_output, in_batches, table_writer
from confliflow.tally import Tally

Row = dict[str, str | None]

# Fewer pages are done before worker processes could start.
PARALLEL_FROM_PAGES = 300


def extract(
    pages: Places,
    out: Place,
    settings: ExtractSettings = ExtractSettings(),
    *,
    rejects: Place | None = None,
    root: Path | None = None,
) -> Tally:
    """One row for each HTML file, PDF or WARC response that holds an article, in order."""
    check_output(out, rejects)
    paths = find_files(pages, PAGE_KINDS)
    return write_articles(
        read_articles(((path, None) for path in paths), settings, root), out, rejects
    )


def extract_crawled(
    shards: list[Path],
    source: Source,
    settings: ExtractSettings,
    out: Path,
    rejects: Path,
    root: Path,
) -> Tally:
    """The articles of one crawl of one source, by address: the order of arrival is chance."""
    rows = read_articles(((shard, source) for shard in shards), settings, root)
    return write_articles(sorted(rows, key=lambda row: row["url"] or ""), out, rejects)


def read_articles(
    files: Iterable[tuple[Path, Source | None]], settings: ExtractSettings, root: Path | None = None
) -> Iterator[Row]:
    pages: Iterator[tuple[Page, Source | None]] = (
        (page, source) for path, source in files for page in read_pages(path, origin_of(path, root))
    )
    first = list(islice(pages, PARALLEL_FROM_PAGES))
    workers = Parallel(
        n_jobs=-1 if len(first) == PARALLEL_FROM_PAGES else None,
        return_as="generator",
        batch_size=16,
        initializer=exit_with,
        initargs=(os.getpid(),),
    )
    rows = workers(delayed(read_article)(*page, settings) for page in chain(first, pages))
    return track(rows, "extracting", "pages")


def write_articles(rows: Iterable[Row], out: Place, rejects: Place | None) -> Tally:
    pages, rejected = 0, Counter[str]()
    with table_writer(out) as writer, table_writer(rejects) as rejects_writer:
        for batch in in_batches(rows):
            pages += len(batch)
            reasons = [row["reason"] for row in batch]
            kept, dropped = divide(article_table(batch), reasons)
            rejected.update(filter(None, reasons))
            writer.add(kept)
            rejects_writer.add(dropped)
    return Tally(pages, writer.rows, rejected)
