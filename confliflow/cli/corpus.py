"""Commands that build a corpus."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import confliflow
from confliflow.cli.options import OutTable, Rejects, Tables, TextColumn, TimeZone
from confliflow.progress import log
from confliflow.settings import (
    CleanSettings,
    CrawlSettings,
    DateOrder,
    Extractor,
    ExtractSettings,
    FilterSettings,
    KeywordList,
    Source,
)

app = Typer()

Delay = Annotated[float, Option(metavar="S", help="Seconds between requests to one host.")]
Contact = Annotated[str | None, Option(help="Your e-mail address, sent in the user agent.")]
Day = Annotated[datetime | None, Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD")]
Keywords = Annotated[KeywordList, Option(help="The packaged lists to use.")]
KeywordFile = Annotated[Path | None, Option(metavar="FILE", help="More keywords, one on a line.")]


@app.command()
def crawl(
    urls: Annotated[
        list[str], Argument(metavar="URL...", help="Roots, sections, feeds, sitemaps.")
    ],
    out: OutTable,
    state: Annotated[Path | None, Option(help="Keep pages here, and fetch only new ones.")] = None,
    delay: Delay = CrawlSettings.delay,
    contact: Contact = None,
    max_pages: Annotated[int, Option(help="New pages per source.")] = CrawlSettings.max_pages,
    section: Annotated[list[str] | None, Option(help="Keep only these sections.")] = None,
    since: Day = None,
    until: Day = None,
    timezone: TimeZone = None,
    rejects: Rejects = None,
) -> None:
    """Fetch the articles of news sites. Exits with 1 if a source could not be crawled."""
    days = (since and since.date(), until and until.date())
    sources = [Source(url, None, None, None, timezone, tuple(section or ()), *days) for url in urls]
    settings = CrawlSettings(contact, delay, max_pages)
    tally = confliflow.crawl(sources, out, settings, state=state, rejects=rejects)
    log.info("%s", tally)
    if any(report["status"] == "failed" for report in tally.figures["sources"]):
        raise Exit(1)


@app.command()
def extract(
    pages: Annotated[list[Path], Argument(metavar="PAGE...", help="HTML, PDF, WARC, or folders.")],
    out: OutTable,
    timezone: TimeZone = None,
    extractor: Extractor = ExtractSettings.extractor,
    rejects: Rejects = None,
) -> None:
    """Read the title, date and body of saved pages."""
    settings = ExtractSettings(extractor, timezone)
    log.info("%s", confliflow.extract(pages, out, settings, rejects=rejects))


@app.command()
def clean(
    articles: Annotated[
        list[Path], Argument(metavar="IN...", help="Tables, text, XML, TMX, folders.")
    ],
    out: OutTable,
    rejects: Rejects = None,
    text: TextColumn = "text",
    date_order: Annotated[DateOrder | None, Option(help="How to read 03/04/2024.")] = None,
    language: Annotated[str, Option(help="The side of a TMX file.")] = CleanSettings.language,
) -> None:
    """Tidy text, drop exact copies, and group near-copies."""
    settings = CleanSettings(text, date_order, language)
    log.info("%s", confliflow.clean(articles, out, settings, rejects=rejects))


@app.command("filter")
def filter_relevant(
    articles: Tables,
    out: OutTable,
    rejects: Rejects = None,
    text: TextColumn = "text",
    keywords: Keywords = FilterSettings.keywords,
    relevant: KeywordFile = None,
    irrelevant: KeywordFile = None,
    min_relevant: Annotated[
        int, Option(help="Relevant hits needed.")
    ] = FilterSettings.min_relevant,
    min_ratio: Annotated[
        float, Option(help="Relevant hits needed for each irrelevant one.")
    ] = FilterSettings.min_ratio,
) -> None:
    """Keep the rows that are about conflict and crime."""
    settings = FilterSettings(keywords, relevant, irrelevant, min_relevant, min_ratio)
    log.info("%s", confliflow.filter_relevant(articles, out, settings, rejects=rejects, text=text))


@app.command()
def tune_filter(
    sample: Annotated[Path, Argument(help="A table of texts, marked 1 if relevant and 0 if not.")],
    label: Annotated[str, Option(metavar="COL")] = "relevant",
    keep: Annotated[float, Option(min=0, max=1, help="The share of relevant rows to keep.")] = 0.95,
    text: TextColumn = "text",
    keywords: Keywords = FilterSettings.keywords,
    relevant: KeywordFile = None,
    irrelevant: KeywordFile = None,
) -> None:
    """Choose the filter's thresholds on a labelled sample."""
    settings = FilterSettings(keywords, relevant, irrelevant)
    best = confliflow.tune_filter(sample, label, settings, keep=keep, text=text)
    print(f"# Keeps {best.kept:.1%} of the relevant rows, drops {best.dropped:.1%} of the rest")
    print("[filter]")
    print(f"min_relevant = {best.settings.min_relevant}\nmin_ratio = {best.settings.min_ratio}")
