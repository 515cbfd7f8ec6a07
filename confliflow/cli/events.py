"""Commands that turn coded articles into events, counts and releases."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import confliflow
from confliflow.cli.options import OutTable, TextColumn
from confliflow.event_settings import EventSettings, PanelSettings, Period, ReleaseSettings
from confliflow.progress import log
from confliflow.settings import DateOrder

app = Typer()

Order = Annotated[DateOrder | None, Option(help="How to read a date such as 03/04/2024.")]
Day = Annotated[datetime | None, Option(formats=["%Y-%m-%d"], metavar="YYYY-MM-DD")]
Part = Annotated[Path | None, Option(metavar="FILE", help="Default: the one in FOLDER.")]


@app.command()
def events(
    coded: Annotated[list[Path], Argument(metavar="CODED...", help="Tables of coded articles.")],
    out: OutTable,
    who: Annotated[str | None, Option(metavar="COL", help="The actor. Default: who.")] = None,
    what: Annotated[
        list[str] | None, Option(metavar="COL", help="The action. Repeat for 0/1 columns.")
    ] = None,
    where: Annotated[str | None, Option(metavar="COL", help="The place. Default: where.")] = None,
    text: TextColumn = "text",
    previous: Annotated[
        Path | None, Option(metavar="FILE", help="Events whose ids to keep. Default: those in OUT.")
    ] = None,
    model: Annotated[
        Path | None, Option(metavar="DIR", help="Code sentences, to pair labels of your own.")
    ] = None,
    date_order: Order = None,
) -> None:
    """Find who did what, where and when. Reports of one event are merged."""
    from confliflow.coding.events.ids import holds_events

    settings = EventSettings(who, tuple(what or ()), where, text, date_order)
    previous = previous or (out if holds_events(out) else None)
    tally = confliflow.events(coded, out, settings, previous=previous, model=model)
    log.info("Articles: %s", tally)
    log.info(
        "%(events)d events from %(reports)d reports: %(with_day)d with an exact day, "
        "%(with_country)d with a country, %(with_region)d with a region",
        tally.figures,
    )


@app.command()
def panel(
    coded: Annotated[Path, Argument(metavar="CODED", help="A table of coded rows, or of events.")],
    out: OutTable,
    place: Annotated[str, Option(metavar="COL", help="The column of places.")],
    count: Annotated[
        list[str], Option(metavar="COL", help="Names, lists or 0/1. May be repeated.")
    ],
    audit: Annotated[
        Path | None, Option(metavar="FILE", help="Ids and true labels of a random sample.")
    ] = None,
    coverage: Annotated[
        Path | None, Option(metavar="FILE", help="The coverage.csv of the crawl.")
    ] = None,
    totals: Annotated[
        Path | None, Option(metavar="OUT", help="A table for sums by place and by period.")
    ] = None,
    truth: Annotated[
        str | None, Option(metavar="COL", help="The audit's true labels. Default: as --count.")
    ] = None,
    period: Period = PanelSettings.period,
    since: Day = None,
    until: Day = None,
    date: Annotated[str, Option(metavar="COL", help="The column of dates.")] = "date",
    date_order: Order = None,
    seed: int = 0,
) -> None:
    """Count labels by place and month. An audit corrects the counts and gives intervals."""
    first, last = (day.date() if day else None for day in (since, until))
    settings = PanelSettings(
        place, tuple(count), period, first, last, date, date_order, seed, truth
    )
    tally = confliflow.panel(coded, out, settings, audit=audit, coverage=coverage, totals=totals)
    log.info("%s", tally)
    log.info("Wrote %(rows)d rows, for %(places)d places and %(periods)d periods", tally.figures)
    if not audit:
        log.info(
            "The counts are raw. For estimates, code an audit: see `confliflow sample --audit`."
        )


@app.command()
def release(
    out: Annotated[Path, Option("--out", "-o", help="A new folder, such as releases/2025.1.")],
    folder: Annotated[
        Path | None, Argument(metavar="[FOLDER]", help="A project, or a folder with its outputs.")
    ] = None,
    events: Part = None,
    panel: Part = None,
    totals: Part = None,
    coverage: Part = None,
    model: Annotated[Path | None, Option(metavar="DIR", help="For the model card.")] = None,
    scores: Part = None,
    previous: Annotated[
        Path | None, Option(metavar="DIR", help="The last release. Default: the newest beside OUT.")
    ] = None,
    title: str = ReleaseSettings.title,
    version: Annotated[str | None, Option(help="Default: the name of OUT.")] = None,
    author: Annotated[list[str] | None, Option(help="Repeat for several.")] = None,
    with_text: Annotated[
        bool, Option("--with-text", help="Include passages, which belong to the outlets.")
    ] = False,
) -> None:
    """Freeze events and panel for publication. They come with a codebook and checksums."""
    from confliflow.coding.release.release import latest_release, parts_in

    named = {"events": events, "panel": panel, "totals": totals, "coverage": coverage}
    named |= {"model": model, "scores": scores}
    found = parts_in(folder or Path()) if folder or not (events or panel) else {}
    parts = found | {name: path for name, path in named.items() if path}
    settings = ReleaseSettings(title, version, tuple(author or ()), with_text)
    previous = previous or latest_release(out)
    figures = confliflow.release(out, settings, previous=previous, **parts).figures
    log.info("Released version %s in %s", figures["version"], out)
    for name, counts in figures["changes"].items():
        changed = ", ".join(f"{rows:,} {change}" for change, rows in counts.items())
        log.info("%s since %s: %s", name, previous, changed)
    if figures["absent"]:
        log.info("Not included: %s", ", ".join(figures["absent"]))
