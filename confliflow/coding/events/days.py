"""The day of an event, from words such as `ayer`, `ontem` and `last Friday`."""

import calendar
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Literal

from confliflow.coding.events.lexicon import NUMBERS, SPEECH, plain
from confliflow.dates import MONTHS, read_day

Precision = Literal["day", "week", "month", "year", "published"]


@dataclass(frozen=True)
class When:
    """The days within which an event fell. `published` says only that it was not after them."""

    first: date
    last: date
    precision: Precision
    words: str | None = None

    def __str__(self) -> str:
        return str(self.first)[: {"month": 7, "year": 4}.get(self.precision, 10)]


_WEEKDAYS = (
    "lunes monday segunda",
    "martes tuesday terca",
    "miercoles wednesday quarta",
    "jueves thursday quinta",
    "viernes friday sexta",
    "sabado saturday",
    "domingo sunday",
)
WEEKDAYS = {name: number for number, names in enumerate(_WEEKDAYS) for name in names.split()}
DAYS_BACK = {
    "anteayer|antier|anteanoche|antenoche|antes de ayer|anteontem|the day before yesterday": 2,
    "ayer|anoche|ontem|yesterday|last night|la vispera|(noche|noite) pas?sada": 1,
    "(?<!hasta )hoy(?! en dia| occis)|hoje(?! em dia)|today|tonight|overnight": 0,
    "[nd]?esta (manana|tarde|noche|madrugada|manha|noite)|este mediodia": 0,
    "this (morning|afternoon|evening)|hace (unas|unos|pocas|\\w+) (horas|minutos)": 0,
}
UNITS = {"d": 1, "s": 7, "w": 7, "m": 30, "a": 365, "y": 365}

_PAST = r"(?:pas?sad[oa]|ultim[oa]|last|past)"
_NOW = r"(?:[nd]?est[ea]|this)"
_MONTH_NAMES = "|".join(name for name in MONTHS if name not in ("mar", "ago", "set", "out", "dez"))
_MONTH = rf"(?P<month>{_MONTH_NAMES})"
_LAST_YEAR = r"(?P<last_year>ano pas?sado|pasado ano|last year)"
_YEAR = rf"(?:,? (?:del? |do |of )?(?:ano )?(?:(?P<year>(?:19|20)\d\d)|{_LAST_YEAR}))?"
_DAY = r"(?P<day>\d{1,2}|primero|primeiro)(?:st|nd|rd|th|ro|[oº°])?"
_WHICH = rf"(?:(?P<past>{_PAST}) |(?P<now>{_NOW}) )?"
_WEEKDAY = rf"{_WHICH}(?P<weekday>{'|'.join(WEEKDAYS)})(?P<feira>[- ]feira)?"
_COUNT = rf"(?P<count>\d{{1,2}}|un|una|um|uma|a|one|{'|'.join(NUMBERS)})"
_UNIT = r"(?P<unit>dias?|semanas?|mes|meses|anos?|days?|weeks?|months?|years?)"
# What comes before a date that is yet to come, or that is the name of a street or a person.
NOT_A_DATE = re.compile(
    r"\b(proxim[oa]|next|manana,|amanha|tomorrow|santo|calles?|avenida|av\.|colonia|col\.|barrio"
    r"|bulevar|boulevard|rua|bairro|ejido|plaza|mercado|hospital|escuela|fraccionamiento"
    r"|los) (la )?$"
)
OF_LAST_WEEK = re.compile(rf" (de la |da |of )?(semana {_PAST}|{_PAST} (semana|week))")
FUTURE = re.compile(
    r"\b(will|iba a|van? a|sera[n]?|vai|previst[oa]s?|programad[oa]s?)\b|[aei]ran?\b"
)

Reader = Callable[[re.Match[str], date], When | None]


def find_day(text: str, published: date | None, near: int | None = None) -> When | None:
    """The time that a sentence gives for its event, whose verb is at the offset `near`."""
    text = unicodedata.normalize("NFC", text)
    bare = plain(text)
    found = list(_expressions(text, bare, published))
    return min(found, key=lambda each: _remoteness(bare, near, *each))[1] if found else None


def _remoteness(bare: str, near: int | None, match: re.Match[str], when: When) -> float:
    # "On Tuesday police said that it happened on Sunday"
    is_speech = bool(SPEECH.search(bare, max(match.start() - 25, 0), match.end() + 15))
    distance = match.start() if near is None else abs(match.start() - near)
    return 1000 * is_speech + 60 * (when.precision != "day") + distance


def _expressions(
    text: str, bare: str, published: date | None
) -> Iterator[tuple[re.Match[str], When]]:
    """Fuller expressions are read first, and their words are not read again."""
    taken: list[re.Match[str]] = []
    for pattern, read in READERS:
        for match in pattern.finditer(bare):
            if any(match.start() < m.end() + 3 and m.start() < match.end() + 3 for m in taken):
                continue
            taken.append(match)
            is_absolute = match.groupdict().get("year") and not match.groupdict().get("last_year")
            if NOT_A_DATE.search(bare, 0, match.start()) or not (published or is_absolute):
                continue
            try:
                when = read(match, published or date.today())
            except (ValueError, OverflowError):
                continue  # 30 February
            if when and when.first <= (published or date.today()):
                yield match, replace(when, words=text[match.start() : match.end()])


def _day(day: date) -> When:
    return When(day, day, "day")


def month_of(year: int, month: int) -> When:
    return When(
        date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1]), "month"
    )


def _year(year: int) -> When:
    return When(date(year, 1, 1), date(year, 12, 31), "year")


def _stated_year(match: re.Match[str], published: date) -> int | None:
    return published.year - 1 if match["last_year"] else int(match["year"] or 0) or None


def _calendar_day(match: re.Match[str], published: date) -> When | None:
    month, day = MONTHS[match["month"]], int(match["day"]) if match["day"].isdigit() else 1
    if year := _stated_year(match, published):
        return _day(date(year, month, day))
    if (month, day) <= (published.month, published.day):
        return _day(date(published.year, month, day))
    last_time = date(published.year - 1, month, day)
    is_past = re.search(_PAST, match.string[max(match.start() - 10, 0) : match.end() + 10])
    # A day in the next few weeks is a plan, and not an event of eleven months ago.
    return _day(last_time) if is_past or (published - last_time).days < 300 else None


def _numeric_day(match: re.Match[str], published: date) -> When | None:
    day = read_day(match[0])
    return _day(day) if day else None


def _numbered_weekday(match: re.Match[str], published: date) -> When | None:
    days = (published - timedelta(back) for back in range(62))
    wanted = (int(match["day"]), WEEKDAYS[match["weekday"]])
    return next((_day(day) for day in days if (day.day, day.weekday()) == wanted), None)


def _weekday(match: re.Match[str], published: date) -> When | None:
    before, after = match.string[: match.start()], match.string[match.end() :]
    if match["weekday"] in ("segunda", "terca", "quarta", "quinta", "sexta") and not match["feira"]:
        # Alone, these are the ordinal numbers of Spanish and Portuguese.
        if not re.search(
            r"\b(na|nesta|desta|na ultima) $", before + match[0][: -len(match["weekday"])]
        ):
            return None
        if not re.match(r"\s*([,.]|$|em |a noite|de manha|pas?sada)", after):
            return None
    weekday = WEEKDAYS[match["weekday"]]
    if OF_LAST_WEEK.match(after):
        return _day(published - timedelta(published.weekday() + 7 - weekday))
    back = (published.weekday() - weekday) % 7
    if match["past"] or re.match(rf" {_PAST}\b", after):
        return _day(published - timedelta(back or 7))
    if back >= 5 and (match["now"] or FUTURE.search(before[-30:] + " " + after[:25])):
        return None
    return _day(published - timedelta(back))


def _days_back(days: int) -> Reader:
    return lambda match, published: _day(published - timedelta(days))


def _ago(match: re.Match[str], published: date) -> When:
    count = int(match["count"]) if match["count"].isdigit() else NUMBERS.get(match["count"], 1)
    unit = UNITS[match["unit"][0]]
    then = published - timedelta(count * unit)
    if unit == 7:
        return When(then - timedelta(3), then + timedelta(3), "week")
    if unit == 30:
        year, month = divmod(published.year * 12 + published.month - 1 - count, 12)
        return month_of(year, month + 1)
    return _day(then) if unit == 1 else _year(published.year - count)


def _weekend(match: re.Match[str], published: date) -> When:
    saturday = published - timedelta((published.weekday() - 5) % 7)
    if published.weekday() >= 5 and re.search(_PAST, match[0]):
        saturday -= timedelta(7)
    return When(saturday, min(saturday + timedelta(1), published), "week")


def _recent(match: re.Match[str], published: date) -> When:
    back = int(bool(re.search(_PAST, match[0])))
    if match["unit"] in ("semana", "week"):
        monday = published - timedelta(published.weekday() + 7 * back)
        return When(monday, min(monday + timedelta(6), published), "week")
    if match["unit"] in ("mes", "month"):
        day = published.replace(day=1) - timedelta(back)
        return month_of(day.year, day.month)
    return _year(published.year - back)


def _named_month(match: re.Match[str], published: date) -> When | None:
    month = MONTHS[match["month"]]
    year = _stated_year(match, published)
    if not year and match["month"] in ("marco", "julio") and match["lead"] in ("de", "a"):
        return None  # more often a man's name
    return month_of(year or published.year - (month > published.month), month)


READERS: list[tuple[re.Pattern[str], Reader]] = [
    (re.compile(rf"(?<!\w)(?:{pattern})(?!\w)"), reader)
    for pattern, reader in (
        (rf"(?:{_WEEKDAY},? )?{_DAY} (?:de |of )?{_MONTH}{_YEAR}", _calendar_day),
        (rf"(?:{_WEEKDAY},? )?{_MONTH}\.? {_DAY}(?!\d){_YEAR}", _calendar_day),
        (r"(?P<year>\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})", _numeric_day),
        (
            rf"{_WEEKDAY} (?:\(|(?=\d\d?(?:[,.]\s| [a-z]{{1,3}} |\.?$)))(?P<day>\d\d?)",
            _numbered_weekday,
        ),
        *((words, _days_back(days)) for words, days in DAYS_BACK.items()),
        (_WEEKDAY, _weekday),
        (rf"(?:hace|ha) {_COUNT} {_UNIT}", _ago),
        (rf"{_COUNT} {_UNIT} (?:ago|atras)", _ago),
        (rf"(?:{_PAST} )?(?:fi[nm] de semana|weekend)(?: {_PAST})?", _weekend),
        (
            rf"(?P<lead>de|desde|entre|from|between) (?:los meses de )?{_MONTH}"
            rf"(?: (?:a|al|y|e|to|and|hasta) (?:{_MONTH_NAMES})){_YEAR}",
            _named_month,
        ),
        (
            rf"(?P<lead>en|em|in|de|desde|entre|since|of|last|pasado|a|durante) {_MONTH}{_YEAR}",
            _named_month,
        ),
        (r"(?:pas?sad[oa]|last|[nd]?esta|this) (?P<unit>semana|week)", _recent),
        (r"(?:pas?sado|last) (?P<unit>mes|month|ano|year)", _recent),
        (r"(?P<unit>semana|mes|ano) pas?sad[oa]", _recent),
        (
            r"(?:en|em|in) (?:el )?(?:ano )?(?P<year>(?:19|20)\d\d)",
            lambda m, _: _year(int(m["year"])),
        ),
    )
]
