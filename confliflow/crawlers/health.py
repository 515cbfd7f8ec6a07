"""Whether each outlet is still being read: alerts, and coverage by day."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from typing import Any

import pyarrow as pa

Crawls = Sequence[Mapping[str, Any]]

# A yield has collapsed when it is under this share of the source's usual one.
COLLAPSE = 0.3
MIN_PAGES = 3
MIN_EXPECTED_PAGES = 10


def alerts(crawls: Crawls) -> list[str]:
    return list(problems(crawls).values())


def problems(crawls: Crawls) -> dict[str, str]:
    """What is wrong with the sources of the latest crawl, by their address."""
    latest = {report["url"] for report in crawls[-1]["sources"]} if crawls else set()
    last = {report["url"]: (report, problem) for _, report, problem in _judged(crawls)}
    return {
        url: f"{r['outlet']}: {problem}"
        for url, (r, problem) in last.items()
        if problem and url in latest
    }


def coverage(crawls: Crawls, articles: Counter[tuple[str, str]]) -> pa.Table:
    """For each outlet and day, its articles, and whether the day is `covered` or `missing`.

    A day with no article is covered only if a sound crawl ran on that day or the next, and no
    collapsed one did. `articles` is null for a missing day, since none is not the same as zero.
    """
    sound: set[tuple[str, str]] = set()
    unsound: set[tuple[str, str]] = set()
    first: dict[str, date] = {}
    for time, report, problem in _judged(crawls):
        first.setdefault(report["outlet"], time.date())
        days = {(report["outlet"], str(time.date() - timedelta(days=back))) for back in (0, 1)}
        # The later crawl has the last word, as it may have caught up, or found the outlet broken.
        sound, unsound = (
            (sound - days, unsound | days) if problem else (sound | days, unsound - days)
        )
    today = datetime.fromisoformat(crawls[-1]["time"]).date() if crawls else date.min
    watched = {
        (outlet, str(start + timedelta(days=n)))
        for outlet, start in first.items()
        for n in range((today - start).days + 1)
    }
    rows = []
    for key in sorted(watched | articles.keys()):
        is_covered = key not in unsound and (key in sound or key in articles)
        count = articles[key] or (0 if is_covered else None)
        rows.append((*key, count, "covered" if is_covered else "missing"))
    names = {
        "news_outlet": pa.string(),
        "date": pa.string(),
        "articles": pa.int64(),
        "status": pa.string(),
    }
    return pa.Table.from_pylist(
        [dict(zip(names, row, strict=True)) for row in rows], pa.schema(names)
    )


def _judged(crawls: Crawls) -> Iterator[tuple[datetime, Mapping[str, Any], str | None]]:
    """Each report of each crawl, and its problem, given the source's sound crawls before it."""
    sound: dict[str, list[tuple[datetime, Mapping[str, Any]]]] = {}
    broken: dict[str, str | None] = {}
    for crawl in crawls:
        time = datetime.fromisoformat(crawl["time"])
        for report in crawl["sources"]:
            url = report["url"]
            history = sound.setdefault(url, [])
            # A crawl that brings nothing new does not show that a broken outlet is mended.
            if report["read"]:
                broken[url] = _unreadable(report, [earlier for _, earlier in history])
            problem = broken.get(url) or _silent(time, report, history)
            if report["problem"]:
                problem = f"crawl {report['status']}: {report['problem']}"
            if not problem:
                history.append((time, report))
            yield time, report, problem


def _unreadable(report: Mapping[str, Any], history: Sequence[Mapping[str, Any]]) -> str | None:
    read = sum(earlier["read"] for earlier in history)
    usual = sum(earlier["readable"] for earlier in history) / read if read else 1.0
    if report["read"] < MIN_PAGES or report["readable"] >= COLLAPSE * usual * report["read"]:
        return None
    return (
        f"only {report['readable']:,} of {report['read']:,} new pages hold an article. "
        "The site may have changed: look at it with `confliflow check`."
    )


def _silent(
    time: datetime, report: Mapping[str, Any], history: Sequence[tuple[datetime, Mapping[str, Any]]]
) -> str | None:
    # The first crawl takes in the whole back catalogue, so the usual rate starts after it.
    if len(history) < 2 or history[-1][0] - history[0][0] < timedelta(days=1):
        return None
    rate = (
        sum(r["pages"] for _, r in history[1:]) / (history[-1][0] - history[0][0]).total_seconds()
    )
    since = max((t for t, r in history if r["pages"]), default=history[0][0])
    expected = rate * (time - since).total_seconds()
    if expected < MIN_EXPECTED_PAGES or report["pages"] >= COLLAPSE * min(expected, rate * 86400):
        return None
    return f"{report['pages']:,} new pages, where about {expected:,.0f} are usual."
