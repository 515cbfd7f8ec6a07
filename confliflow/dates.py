"""Reading a day from Spanish, Portuguese and English date text. Nothing is ever filled in."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from email.utils import parsedate_to_datetime
from zoneinfo import ZoneInfo

from confliflow.errors import ConfliflowError

EARLIEST = date(1800, 1, 1)

_MONTH_NAMES = (
    "enero janeiro january ene jan",
    "febrero fevereiro february feb fev",
    "marzo março marco march mar",
    "abril april abr apr",
    "mayo maio may mai",
    "junio junho june jun",
    "julio julho july jul",
    "agosto august ago aug",
    "septiembre setiembre setembro september sept sep set",
    "octubre outubro october oct out",
    "noviembre novembro november nov",
    "diciembre dezembro december dic dez dec",
)
MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}

_DAY = r"(?<![\d:])(?P<day>\d{1,2})(?:st|nd|rd|th|[º°o])?"
_MONTH = rf"(?<![a-z])(?P<month>{'|'.join(MONTHS)})\.?"
_YEAR = r"(?P<year>\d{4})(?!\d)"
_GAP = r"[\s,./-]*(?:(?:del?|of)\s+)?"
SPREADSHEET_EPOCH = date(1899, 12, 30)  # a date cell that lost its format counts days from here
SPANISH_OR_PORTUGUESE = ("publicad", "actualizad", "atualizad", " a las ", " às ")
TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d:?\d\d)", re.I)
MAIL_TIMESTAMP = re.compile(r"\d\d? [a-z]{3} \d{4} \d\d:\d\d(:\d\d)? (GMT|UTC?|[+-]\d{4})", re.I)
NUMERIC = re.compile(r"(?<![\d./-])(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")
UNAMBIGUOUS = (
    re.compile(r"(?<!\d)(?P<year>\d{4})([/.-])(?P<month>\d{1,2})\2(?P<day>\d{1,2})(?!\d)"),
    re.compile(r"^(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?:T|$|\d{4,6}$)"),
    re.compile(_DAY + _GAP + _MONTH + _GAP + _YEAR, re.I),
    re.compile(_MONTH + r"\s*" + _DAY + r"[\s,]+(?:del?\s+)?" + _YEAR, re.I),
    re.compile(_DAY + "-" + _MONTH + r"-(?P<year>\d\d)(?!\d)", re.I),
)


def read_day(text: str, day_first: bool | None = None, timezone: str | None = None) -> date | None:
    """The first full date in `text`, or None if it has none, or an impossible one.

    A timestamp with an offset is moved into `timezone`. `03/04/2024` is read only when
    `day_first` says how.
    """
    try:
        day = _day_in(text.strip(), day_first, timezone)
    except (ValueError, OverflowError):
        return None
    return day if day and EARLIEST <= day <= date.today() + timedelta(days=1) else None


def read_cell(written: str, day_first: bool | None) -> date | None:
    """As `read_day`, for a cell of a table."""
    if serial := re.fullmatch(r"(\d{5})(\.\d+)?", written):
        written = str(SPREADSHEET_EPOCH + timedelta(int(serial[1])))
    return read_day(written, day_first)


def day_order(dates: Iterable[str | None], source: object) -> bool | None:
    """Whether a file's own dates put the day first. It is refused if they leave that open."""
    numeric = [written for written in dates if written and NUMERIC.search(written)]
    proven = {is_day_first(written) for written in numeric} - {None}
    if len(proven) == 1:
        return proven.pop()
    unclear = next((w for w in numeric if read_day(w, True) != read_day(w, False)), None)
    if unclear is None:
        return None
    if not proven and any(sign in unclear.lower() for sign in SPANISH_OR_PORTUGUESE):
        return True
    raise ConfliflowError(
        f"{source}: the date {unclear!r} can be read day first or month first. Write it as "
        "2024-03-31, or set --date-order (date_order in a project) to day-first or month-first."
    )


def is_day_first(text: str) -> bool | None:
    """What a date such as 17/06/2022 proves about the order of day and month."""
    if not (match := NUMERIC.search(text)):
        return None
    first, second = int(match[1]), int(match[3])
    return first > 12 if (first > 12) != (second > 12) else None


def _day_in(text: str, day_first: bool | None, timezone: str | None) -> date | None:
    if timezone and (stamp := TIMESTAMP.search(text)):
        moment = datetime.fromisoformat(stamp[0][:11] + stamp[0][11:].replace(" ", "").upper())
        # Midnight UTC is how publishing systems write a bare day.
        if moment.utcoffset() or moment.hour or moment.minute or moment.second:
            return moment.astimezone(ZoneInfo(timezone)).date()
    if timezone and (stamp := MAIL_TIMESTAMP.search(text)):
        return _day_in(parsedate_to_datetime(stamp[0]).isoformat(), day_first, timezone)
    matches = [m for pattern in (*UNAMBIGUOUS, NUMERIC) if (m := pattern.search(text))]
    if not matches:
        return None
    match = min(matches, key=lambda m: m.start())
    if match.re is not NUMERIC:
        month = MONTHS.get(match["month"].lower()) or int(match["month"])
        return date(_full_year(match["year"]), month, int(match["day"]))
    first, second = int(match[1]), int(match[3])
    if (proven := is_day_first(match[0])) is not None:
        day_first = proven
    elif day_first is None and first != second:
        return None
    return date(_full_year(match[4]), *((second, first) if day_first else (first, second)))


def _full_year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else datetime.strptime(digits, "%y").year
