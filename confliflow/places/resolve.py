"""Telling the Córdobas and Santiagos apart. A name that stays ambiguous gets no code."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from confliflow.places.gazetteer import Location, named, with_code
from confliflow.places.mentions import Mention
from confliflow.words import key_of

# How many times larger a place must be than its namesakes, to be the one that is meant.
COUNTRY_MARGIN, REGION_MARGIN = 10, 4
# An outlet that names only a small foreign town most likely means an unlisted one at home.
KNOWN_ABROAD = 200_000
# A foreign city outweighs its namesake at home if it is this many times larger.
HOME_ADVANTAGE = 100
# With nothing else to go by, a hamlet that happens to be listed is no evidence of a country.
KNOWN_ALONE = 25_000
OTHER_SPELLING = 0.2
NEIGHBOURS = 15  # the names on either side that count as context
SPOKEN_IN = {
    "es": "AR BO CL CO CR CU DO EC ES GT HN MX NI PA PE PR PY SV UY VE",
    "pt": "AO BR CV GW MZ PT",
}


@dataclass(frozen=True)
class Site:
    """A mention, and the narrowest location that it surely stands for."""

    mention: Mention
    location: Location | None


def resolve(
    mentions: Sequence[Mention],
    home: str | None = None,
    coded: Collection[str] = (),
    language: str | None = None,
) -> list[Site]:
    """`home` is the outlet's country, and `coded` the countries that the article was coded for."""
    alone = [_choose(mention.candidates) for mention in mentions]
    spoken = SPOKEN_IN.get(language or "", "").split()
    sites = []
    for number, mention in enumerate(mentions):
        around = slice(max(number - NEIGHBOURS, 0), number + NEIGHBOURS)
        others = [
            (other, sure)
            for other, sure in zip(mentions[around], alone[around], strict=True)
            if other.name.casefold() != mention.name.casefold()
        ]
        following = mentions[number + 1 : number + 2]
        qualifiers = [p for m in following if m.qualifies for p in m.candidates]
        sites.append(Site(mention, _in_context(mention, qualifiers, others, home, coded, spoken)))
    return sites


@lru_cache(10_000)
def locate(name: str, home: str | None = None, language: str | None = None) -> Location | None:
    """A label or a cell such as `Sinaloa`, `MX-SIN` or `Honduras`."""
    if coded := with_code(name.strip()):
        return coded
    candidates = named(key_of(name))
    # A label is known to name a place, so it needs no more than to be unambiguous.
    site = resolve([Mention(0, 0, name, candidates, True)], home, (), language)[0]
    return site.location or _choose(candidates)


def _in_context(
    mention: Mention,
    qualifiers: Sequence[Location],
    others: Sequence[tuple[Mention, Location | None]],
    home: str | None,
    coded: Collection[str],
    spoken: Collection[str],
) -> Location | None:
    candidates = list(mention.candidates)

    def narrow(fits: Callable[[Location], bool]) -> bool:
        nonlocal candidates
        kept = list(filter(fits, candidates))
        candidates = kept or candidates
        return bool(kept)

    if narrow(lambda place: any(q.kind != "town" and q.holds(place) for q in qualifiers)):
        return _choose(candidates)
    is_listing = any(q.kind == "town" and q.people >= KNOWN_ABROAD for q in qualifiers)
    is_qualified = any(q.kind != "town" for q in qualifiers) and not is_listing
    if not candidates or (is_qualified and all(place.kind == "town" for place in candidates)):
        # "Cerocahui, Chihuahua" lies in Chihuahua, whether or not it is listed there.
        return _choose([place for place in qualifiers if place.kind != "town"])
    # Colombia is hardly ever the Colombian village, but Guadalupe is seldom the island.
    for country in (place for place in candidates if place.kind == "country"):
        if all(2 * _weight(p) < country.people for p in candidates if not country.holds(p)):
            return country
    sure = [place for _, place in others if place]
    named_countries = {place.country for place in sure if place.kind == "country"}
    nearby = {place.country for place in sure if _weight(place) >= KNOWN_ABROAD}
    divisions = [p for other, _ in others for p in other.candidates if p.kind == "region"]
    regions = {place.region for place in (*sure, *divisions)} - {None}
    largest = max(map(_weight, candidates), default=0)

    def can_rival(place: Location) -> bool:
        return _weight(place) * HOME_ADVANTAGE >= largest or largest < KNOWN_ABROAD

    is_coded = narrow(lambda place: place.country in coded)
    is_in_named_region = narrow(lambda place: place.region in regions and can_rival(place))
    # After "de" or "to", the name of a small town is more often a person's.
    if not (mention.is_scene or mention.is_dateline or is_in_named_region):
        candidates = [p for p in candidates if p.kind == "region" or _weight(p) >= KNOWN_ALONE * 4]
    supported = [
        is_coded,
        is_in_named_region,
        narrow(lambda place: place.country in named_countries and can_rival(place)),
        narrow(lambda place: place.country == home and can_rival(place)),
        narrow(lambda place: place.country in nearby and can_rival(place)),
    ]
    if any(supported):
        return _choose(candidates)
    is_spoken = narrow(lambda place: place.country in spoken and _weight(place) * 3 >= largest)
    chosen = _choose(candidates)
    if home or coded or named_countries or (chosen and chosen.is_other_spelling):
        return chosen if largest >= KNOWN_ABROAD or (chosen and chosen.kind == "region") else None
    is_unique = len({place.country for place in mention.candidates}) == 1
    least = KNOWN_ALONE if is_unique and len(mention.name) > 4 else KNOWN_ALONE * 8
    return chosen if is_spoken or largest >= least else None


def _weight(place: Location) -> float:
    # Many a town's size is unknown, and a region counts only the people of its listed towns.
    people = max(place.people, 50_000 if place.kind == "region" else 1_000)
    return people * (OTHER_SPELLING if place.is_other_spelling else 1)


def _choose(candidates: Sequence[Location]) -> Location | None:
    """The dominant candidate; only its country if its namesakes there are as likely."""
    if not candidates:
        return None
    best = max(candidates, key=lambda place: (_weight(place), place.kind == "region"))
    abroad = [_weight(place) for place in candidates if place.country != best.country]
    if _weight(best) < COUNTRY_MARGIN * max(abroad, default=0):
        return None
    at_home = [place for place in candidates if place.country == best.country]
    elsewhere = [_weight(place) for place in at_home if place.region != best.region]
    if _weight(best) < REGION_MARGIN * max(elsewhere, default=0):
        return with_code(best.country)
    return best
