"""What an address says before it is fetched."""

import re
from datetime import date
from functools import cache
from typing import Literal
from urllib.parse import unquote, urljoin, urlsplit

import tldextract
from w3lib.url import safe_url_string

from confliflow.dates import read_day
from confliflow.settings import Source, outlet_of
from confliflow.words import fold, key_of

Shape = Literal["article", "listing", "other", "unknown"]

MAX_URL_CHARACTERS = 1000
MAX_SEGMENTS = 12
TRACKING = re.compile(
    r"(utm_\w+|fbclid|gclid|mc_\w+|ref|share|replytocom|phpsessid|amp)(=|$)", re.I
)
PAGING = re.compile(r"[/?&](page|paged|pagina|pag|pg)[/=-]?(\d+)(?=[/&]|\.html?$|$)", re.I)
CATEGORY = re.compile(r"/(category|categorias?|seccion|secciones|secao|section|editoria)/[^/]*/?$")
NOT_NEWS = re.compile(
    r"\.(jpe?g|png|gif|webp|svg|ico|css|js|json|mp[34]|avi|mov|zip|rar|docx?|xlsx?|pptx?|woff2?)$"
    r"|/(tags?|etiquetas?|authors?|autor|autores|search|buscar|busca|login|wp-admin|wp-json|cdn-cgi"
    r"|comments|contact|contacto|contato|about|nosotros|quienes-somos|quem-somos)(\.html?)?(/|$)"
    r"|/(aviso|politica|terminos|termos|privacy|terms)[\w-]*-(privacidade?|cookies|condiciones|uso"
    r"|policy|use|legal)(\.html?)?/?$|/amp/?$",
    re.I,
)
DAY_IN_PATH = re.compile(
    r"/(\d{4})/(\d{1,2})/(\d{1,2})/|[/-](\d{4})-(\d\d)-(\d\d)[/.-]|[/-](20\d\d)(\d\d)(\d\d)[/.-]"
)
# Folders that hold every article of a site, and so name no section.
GENERIC_FOLDERS = re.compile(
    r"[\d-]*|.{1,2}|notas?|noticias?|news|articulos?|articles?|artigos?|materias?|story|stories"
    r"|posts?|category|categorias?|seccion|secciones|secao|section|editoria|page|pagina|index php"
)

TIMEZONES = {
    "ar": "America/Argentina/Buenos_Aires",
    "bo": "America/La_Paz",
    "br": "America/Sao_Paulo",
    "cl": "America/Santiago",
    "co": "America/Bogota",
    "cr": "America/Costa_Rica",
    "cu": "America/Havana",
    "do": "America/Santo_Domingo",
    "ec": "America/Guayaquil",
    "es": "Europe/Madrid",
    "gt": "America/Guatemala",
    "hn": "America/Tegucigalpa",
    "mx": "America/Mexico_City",
    "ni": "America/Managua",
    "pa": "America/Panama",
    "pe": "America/Lima",
    "pt": "Europe/Lisbon",
    "py": "America/Asuncion",
    "sv": "America/El_Salvador",
    "uy": "America/Montevideo",
    "ve": "America/Caracas",
}

_suffixes = tldextract.TLDExtract(
    suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True
)


def absolute(link: str, base: str) -> str | None:
    """A link as it will be requested, or None if it is not a usable web address."""
    try:
        parts = urlsplit(safe_url_string(urljoin(base, link.strip())))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            return None
    except ValueError:
        return None
    query = "&".join(field for field in parts.query.split("&") if not TRACKING.match(field))
    return parts._replace(path=parts.path or "/", query=query, fragment="").geturl()


def page_key(url: str) -> str:
    """The same for addresses that differ only in scheme, `www.` or a closing slash."""
    parts = urlsplit(url)
    return outlet_of(url) + parts.path.rstrip("/") + (parts.query and "?" + parts.query)


def site_of(url: str) -> tuple[str, int | None]:
    """The registered domain, and the port unless it is a standard one."""
    parts = urlsplit(url)
    return _domain(parts.hostname or ""), None if parts.port in (80, 443) else parts.port


@cache
def _domain(host: str) -> str:
    return _suffixes(host).top_domain_under_public_suffix or host.removeprefix("www.")


def timezone_of(url: str | None) -> str | None:
    """The main time zone of a country's domain, in Latin America and Iberia."""
    return TIMEZONES.get((urlsplit(url or "").hostname or "").rpartition(".")[2])


def page_number(url: str) -> int | None:
    match = PAGING.search(url)
    return int(match[2]) if match else None


def shape_of(url: str) -> Shape:
    parts = urlsplit(url)
    segments = [segment for segment in parts.path.split("/") if segment]
    is_trap = (
        len(url) > MAX_URL_CHARACTERS
        or len(segments) > MAX_SEGMENTS
        or any(segments.count(s) > 2 for s in segments)
    )
    if is_trap or NOT_NEWS.search(parts.path):
        return "other"
    if PAGING.search(url) or CATEGORY.search(parts.path) or not (segments or parts.query):
        return "listing"
    last = segments[-1] if segments else ""
    has_slug = len(re.findall(r"[^\W\d_]{2,}", unquote(last))) >= 5
    if has_slug or re.search(r"\d{5}|\.pdf$", last.lower()) or (day_in(url) and not last.isdigit()):
        return "article"
    return "unknown"


def day_in(url: str) -> date | None:
    """The day in a path such as `/2024/03/15/`. `/2024/03/15-muertos` has none."""
    match = DAY_IN_PATH.search(urlsplit(url).path)
    return read_day("-".join(filter(None, match.groups()))) if match else None


def sections_in(url: str, is_listing: bool = False) -> list[str]:
    """The folders that may name a section. An article's last segment is its own name."""
    segments = unquote(urlsplit(url).path).strip("/").split("/")
    folders = segments if is_listing else segments[:-1]
    return [name for name in folders if not GENERIC_FOLDERS.fullmatch(fold(name).strip())]


def is_wanted_section(source: Source, names: list[str]) -> bool:
    """With no names to go by, a page is given the benefit of the doubt."""
    wanted = {key_of(section) for section in source.sections}
    return not wanted or not names or any(key_of(n) in wanted for n in names)


def is_wanted_day(source: Source, day: date | None, slack: int = 0) -> bool:
    return day is None or (
        (source.since is None or (source.since - day).days <= slack)
        and (source.until is None or (day - source.until).days <= slack)
    )
