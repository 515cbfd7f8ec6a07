"""A report: one article's account of one event."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

from confliflow.coding.events.articles import Article
from confliflow.coding.events.clauses import (
    ACTOR_TAGS,
    Clause,
    are_apart,
    find_sites,
    scene_of,
    split_clauses,
)
from confliflow.coding.events.days import When, find_day, month_of
from confliflow.coding.events.lexicon import first_action
from confliflow.coding.events.pairing import Deed, SentenceCoder, find_deeds, is_trigger
from confliflow.coding.events.terms import names_in, terms_of
from confliflow.coding.events.wording import refers_back, toll_in, victim_in
from confliflow.files import short_hash
from confliflow.places.gazetteer import Location, country_of
from confliflow.places.resolve import Site, locate
from confliflow.words import key_of

# How many clauses after the one that tells an event may still give its day or its place.
REACH = 3
MAX_PASSAGE_CLAUSES = 3


@dataclass(frozen=True, slots=True)
class Report:
    key: str
    article: str
    about: dict[str, str | None]
    arrival: tuple[str, str]
    published: date | None
    who: tuple[str, ...]
    what: tuple[str, ...]
    where: tuple[str, ...]
    when: When | None
    place: str | None  # as the text writes it
    location: Location | None
    is_town: bool  # also of a place that the gazetteer lacks
    names: frozenset[str]
    passage: str
    start: int
    end: int
    trigger: str | None
    actors: tuple[str, ...]
    refers_back: bool
    toll: int | None
    victim: str | None
    terms: Counter[str]


def find_reports(article: Article, code: SentenceCoder | None = None) -> list[Report]:
    if article.is_classified and not article.what:
        return []
    clauses = split_clauses(article)
    deeds = find_deeds(article, clauses, code)
    return [
        _report(article, deed, _context(deed, deeds, clauses), len(deeds) == 1) for deed in deeds
    ]


def _context(deed: Deed, deeds: list[Deed], clauses: list[Clause]) -> list[Clause]:
    """The event's own clauses, then those after and before it that tell no other event."""
    taken = {other.clauses[0].start for other in deeds if other is not deed and other.is_placed}
    first = clauses.index(deed.clauses[0])
    after: list[Clause] = []
    for clause in clauses[first + 1 :]:
        if clause.start in taken:
            break
        after.append(clause)
    is_opening = all(start > deed.clauses[0].start for start in taken)
    before = clauses[:first][::-1] if is_opening else []
    nearest = [*deed.clauses[:1], *after[:REACH], *before, *deed.clauses[1:], *after[REACH:]]
    return list({clause.start: clause for clause in nearest}.values())


def _report(article: Article, deed: Deed, context: list[Clause], is_alone: bool) -> Report:
    title = (article.about["title"] or "") * is_alone
    site = _site(article, deed, context, title)
    where = _where(article, deed, site, is_alone)
    location = site.location if site else None
    if not location and len(where) == 1:
        location = locate(where[0], country_of(article.about["country"]), article.about["language"])
    shown = deed.clauses[:MAX_PASSAGE_CLAUSES]
    sentences = sorted({clause.sentence for clause in shown})
    spans = [span for span in article.spans if any(clause.holds(span.start) for clause in shown)]
    triggers = [article.text[span.start : span.end] for span in spans if is_trigger(span)]
    actors = [article.text[s.start : s.end] for s in spans if s.label.upper() in ACTOR_TAGS]
    parts = [title, *(article.text[clause.start : clause.end] for clause in context)]
    return Report(
        key="r" + short_hash(article.key, str(deed.clauses[0].start), *deed.what[:1]),
        article=article.key,
        about=article.about | {"title": None},
        arrival=(article.fetched_at, article.written_date or "9999"),
        published=article.published,
        who=tuple(deed.who),
        what=tuple(deed.what),
        where=where,
        when=_when(article, deed, context, title),
        place=site.mention.name if site else None,
        location=location,
        is_town=bool(site and (not site.location or _is_town(site))),
        names=names_in("\n".join(parts[:3])),
        passage=" ".join(article.text[start:end] for start, end in sentences),
        start=sentences[0][0],
        end=sentences[-1][1],
        trigger=triggers[0] if triggers else None,
        actors=tuple(dict.fromkeys(actors)),
        refers_back=refers_back(context[0].bare, deed.verb),
        toll=toll_in(context[0].bare),
        victim=victim_in(context[0].bare),
        terms=terms_of(parts),
    )


def _is_town(site: Site) -> bool:
    is_unlisted = all(place.kind == "town" for place in site.mention.candidates)
    return is_unlisted or bool(site.location and site.location.kind == "town")


def _site(article: Article, deed: Deed, context: list[Clause], title: str) -> Site | None:
    if not deed.is_placed and max(len(article.where), len(article.who)) > 1:
        scenes = [scene_of(clause.sites) for clause in deed.clauses]
        if any(are_apart(scenes[0], scene) for scene in scenes):
            return None
    own = scene_of([site for site in context[0].sites if not site.mention.is_dateline])
    near = [site for clause in context[: 2 * REACH] for site in clause.sites]
    around = [*find_sites(article, title), *near]
    if own and own.location and own.mention.is_scene:
        return scene_of([own, *around])
    return scene_of([*context[0].sites, *around])


def _where(article: Article, deed: Deed, site: Site | None, is_alone: bool) -> tuple[str, ...]:
    """The article's place labels that fit this event."""
    home = country_of(article.about["country"])
    found = site.location if site else None
    places = {label: locate(label, home) for label in article.where}
    if fitting := [label for label, p in places.items() if p and found and p.holds(found)]:
        return tuple(fitting)
    words = f" {key_of(deed.clauses[0].bare)} " * deed.is_placed
    if named := [label for label in places if f" {key_of(label)} " in words]:
        return tuple(named)
    backed = [label for label in places if deed.clauses[0].within(article.where[label])]
    possible = [label for label in backed or places if is_alone or not (found and places[label])]
    return tuple(possible) if len(possible) == 1 else ()


def _when(article: Article, deed: Deed, context: list[Clause], title: str) -> When | None:
    own = deed.clauses[0]
    verb = deed.verb if deed.verb is not None else first_action(own.bare)
    # A sentence cut in two often gives its day once, at its start.
    tries = [
        (article.text[own.start : own.end], verb),
        (article.text[slice(*own.sentence)], None),
        (title, None),
    ]
    for text, near in tries:
        if when := find_day(text, article.published, near):
            return when
    for clause in context[1 : 1 + REACH]:
        when = find_day(article.text[clause.start : clause.end], article.published)
        # Further off, a month or a year is more often background than this event's.
        if when and when.precision in ("day", "week"):
            return when
    if article.published:
        return When(article.published, article.published, "published")
    return month_of(*map(int, article.written_date.split("-"))) if article.written_date else None
