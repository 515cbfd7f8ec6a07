"""Commands for choosing sources."""

import textwrap
from typing import Annotated

from typer import Argument, Option, Typer

from confliflow.cli.corpus import Contact, Delay
from confliflow.cli.options import TimeZone
from confliflow.errors import ConfliflowError
from confliflow.progress import log
from confliflow.settings import CrawlSettings, Selectors, Source

app = Typer()

Selector = Annotated[str | None, Option(metavar="CSS")]


@app.command()
def catalogue(
    country: Annotated[list[str] | None, Option(help="Repeat for several.")] = None,
    kind: Annotated[list[str] | None, Option(help="news or ngo.")] = None,
) -> None:
    """List the outlets and NGOs that a project can pick from."""
    from confliflow.crawlers.catalogue import catalogue

    for outlet in catalogue(country or (), kind or ()):
        print(
            f"{outlet.country:19}{outlet.kind:6}{outlet.name}: {outlet.url or 'no address known'}"
        )
    log.info("None of these addresses has been contacted. Try one with `confliflow check URL`.")


@app.command()
def check(
    url: Annotated[str, Argument(help="A site root, section, feed or sitemap.")],
    timezone: TimeZone = None,
    delay: Delay = CrawlSettings.delay,
    contact: Contact = None,
    title_selector: Selector = None,
    date_selector: Selector = None,
    text_selector: Selector = None,
) -> None:
    """Try a source, and show five of its articles."""
    from confliflow.crawlers.preview import preview

    selectors = Selectors(title_selector, date_selector, text_selector)
    found = preview(
        Source(url, timezone=timezone, selectors=selectors), CrawlSettings(contact, delay)
    )
    for row in found.rows:
        text = row["text"] or ""
        facts = (
            row["date"] or "no date",
            row["language"],
            row["section"],
            f"{len(text.split())} words",
        )
        body = f"Rejected: {row['reason']}" if row["reason"] else textwrap.shorten(text, 300)
        print(row["title"] or "No title", row["url"], ", ".join(filter(None, facts)), sep="\n  ")
        print(textwrap.fill(body, 100, initial_indent="  ", subsequent_indent="  "), end="\n\n")
    for reason, links in found.skipped.items():
        print(f"Skipped {links:,} links: {reason}")
    if all(row["reason"] for row in found.rows):
        raise ConfliflowError(found.problem or "No page held an article. Try --text-selector.")
    if found.problem:
        log.warning("%s", found.problem)
