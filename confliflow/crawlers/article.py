"""One page to one row of the article table."""

from dataclasses import dataclass
from datetime import date

from bs4 import BeautifulSoup
from selectolax.lexbor import LexborHTMLParser

from confliflow.articles import detect_language
from confliflow.crawlers import urls
from confliflow.crawlers.archive import MAX_PAGE_BYTES, Page
from confliflow.crawlers.body import fault_of, read_body, read_pdf, read_with_newspaper
from confliflow.crawlers.markup import TOO_DEEP, decode_page, is_too_deep
from confliflow.crawlers.metadata import find_day, find_headline, read_head
from confliflow.dates import read_day
from confliflow.files import short_hash
from confliflow.settings import ExtractSettings, Selectors, Source, outlet_of
from confliflow.tidy import tidy

BRIEF_PARAGRAPHS = 8
BLOCKS = ("p", "div", "li", "br", "h2", "h3", "h4", "blockquote", "tr")


@dataclass
class Reading:
    text: str = ""
    title: str = ""
    url: str | None = None
    section: str | None = None
    language: str | None = None
    day: date | None = None
    date_source: str | None = None


def read_article(
    page: Page, source: Source | None, settings: ExtractSettings
) -> dict[str, str | None]:
    """The row has a `reason` if the page holds no article that the source wants."""
    reading = Reading(url=page.url)
    if page.fault:
        reason = page.fault
    elif len(page.body) > MAX_PAGE_BYTES:
        reason = "too large"
    elif page.content_type.startswith(("image/", "video/", "audio/", "font/", "text/css")):
        reason = "not a web page"
    elif is_too_deep(page.body):
        reason = TOO_DEEP
    else:
        try:
            is_pdf = page.body.startswith(b"%PDF")
            reading = (_read_pdf if is_pdf else _read_html)(page, source, settings)
            reason = fault_of(reading.text) or _unwanted(reading, source) or ""
        except Exception as error:  # parsers meet anything on the web, and one page is no crawl
            reason = f"unreadable ({type(error).__name__})"
    url = reading.url
    return {
        "id": short_hash(urls.page_key(page.url))
        if page.url
        else short_hash(url or "", reading.text),
        "url": url,
        "news_outlet": source.outlet if source else url and outlet_of(url),
        "country": source.country if source else None,
        "language": reading.language,
        "section": reading.section or next(iter(urls.sections_in(url or "")), None),
        "title": reading.title or None,
        "date": str(reading.day) if reading.day else None,
        "date_source": reading.date_source,
        "text": reading.text,
        "fetched_at": page.fetched_at,
        "origin": page.origin,
        "reason": reason or None,
    }


def _unwanted(reading: Reading, source: Source | None) -> str | None:
    if source is None:
        return None
    sections = [*filter(None, [reading.section]), *urls.sections_in(reading.url or "")]
    if not urls.is_wanted_section(source, sections):
        return "outside the sections"
    return None if urls.is_wanted_day(source, reading.day) else "outside the dates"


def _read_pdf(page: Page, source: Source | None, settings: ExtractSettings) -> Reading:
    title, text = map(tidy, read_pdf(page.body))
    reading = Reading(
        text, title, page.url, language=(source and source.language) or detect_language(text)
    )
    # A PDF's own date is when the file was made, so only the feed and the address count.
    if day := read_day(
        page.listed_date or "", None, (source and source.timezone) or settings.timezone
    ):
        reading.day, reading.date_source = day, "feed"
    elif day := urls.day_in(page.url or ""):
        reading.day, reading.date_source = day, "url"
    return reading


def _read_html(page: Page, source: Source | None, settings: ExtractSettings) -> Reading:
    html = decode_page(page.body, page.content_type)
    tree = LexborHTMLParser(html)
    head = read_head(tree)
    selected = _select(html, source.selectors) if source else {}
    title, headline = find_headline(tree, head)
    title = tidy(selected.get("title") or title).replace("\n", " ")
    url = page.url or urls.absolute(head.canonical or "", "")

    # The body is read from a copy: the date may lie in what that cuts away.
    text = tidy(selected["text"] if "text" in selected else read_body(tree.clone()))
    language = (source and source.language) or (detect_language(text) if text else None)
    if settings.extractor == "newspaper3k" and "text" not in selected:
        text = tidy(read_with_newspaper(html, url, language).text)
    # Extractors repeat the headline, and the paragraphs of very short pages.
    lines = [line for line in text.split("\n") if line != title]
    text = "\n".join(dict.fromkeys(lines) if len(set(lines)) <= BRIEF_PARAGRAPHS else lines)

    timezone = (source and source.timezone) or settings.timezone
    # English outlets write both orders, so 03/04/2024 is no date there.
    day_first = None if language in ("en", None) else True
    day = read_day(selected.get("date", ""), day_first, timezone)
    found = (
        (day, "selector")
        if day
        else find_day(
            tree,
            head,
            headline,
            url=url,
            listed=page.listed_date,
            day_first=day_first,
            timezone=timezone,
        )
    )
    return Reading(text, title, url, head.section, language, *found)


def _select(html: str, selectors: Selectors) -> dict[str, str]:
    """The text under each of the source's own selectors."""
    wanted = {name: selector for name, selector in vars(selectors).items() if selector}
    if not wanted:
        return {}
    soup = BeautifulSoup(html, "lxml")
    for block in soup.find_all(BLOCKS):
        block.insert_after("\n")
    found = {}
    for name, selector in wanted.items():
        nodes = soup.select(selector, limit=0 if name == "text" else 1)
        found[name] = "\n".join(str(n.get("datetime") or n.get("content") or n.text) for n in nodes)
    return found
