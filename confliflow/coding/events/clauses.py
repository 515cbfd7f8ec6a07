"""An article as a run of clauses, each with the places that it names."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from confliflow.coding.events.articles import Article
from confliflow.coding.events.lexicon import DEEDS, plain
from confliflow.places.gazetteer import country_of, with_code
from confliflow.places.mentions import find_mentions
from confliflow.places.resolve import Site, locate, resolve
from confliflow.sentences import split_sentences

PLACE_TAGS, ACTOR_TAGS = ("GPE", "LOC"), ("PER", "ORG", "PEX")
JOINT = re.compile(r";|,? (?:y|e|and|mientras(?: que)?|enquanto|while) ")
MAX_JOINTS = 20


@dataclass(frozen=True)
class Clause:
    start: int
    end: int
    sentence: tuple[int, int]
    bare: str  # its text, in lower case and without accents
    sites: list[Site]

    def holds(self, offset: int) -> bool:
        return self.start <= offset < self.end

    def within(self, ranges: Sequence[tuple[int, int]]) -> bool:
        return any(start < self.end and self.start < end for start, end in ranges)


def find_sites(article: Article, text: str) -> list[Site]:
    """The places in the article's text, or in its title."""
    home = country_of(article.about["country"])
    coded = {place.country for label in article.where if (place := locate(label, home))}
    tagged = [(s.start, s.end) for s in article.spans if s.label.upper() in PLACE_TAGS]
    actors = [(s.start, s.end) for s in article.spans if s.label.upper() in ACTOR_TAGS]
    if text is not article.text:
        tagged = actors = []
    mentions = [
        mention
        for mention in find_mentions(text, tagged)
        if not any(start <= mention.start < end for start, end in actors)
    ]
    return resolve(mentions, home, coded, article.about["language"])


def split_clauses(article: Article) -> list[Clause]:
    """Sentences, cut again where one joins two deeds in two places."""
    bare, sites = plain(article.text), find_sites(article, article.text)
    clauses, used = [], 0
    for sentence in split_sentences(article.text) or [(0, 0)]:
        first = used
        while used < len(sites) and sites[used].mention.start < sentence[1]:
            used += 1
        for start, end in _parts(bare, *sentence, sites[first:used]):
            inside = [site for site in sites[first:used] if start <= site.mention.start < end]
            words = plain(unicodedata.normalize("NFC", article.text[start:end]))
            clauses.append(Clause(start, end, sentence, words, inside))
    return clauses


def _parts(bare: str, start: int, end: int, sites: list[Site]) -> Iterator[tuple[int, int]]:
    def is_event(left: int, right: int) -> bool:
        return any(
            site.mention.is_scene and left <= site.mention.start < right for site in sites
        ) and any(verbs.search(bare, left, right) for verbs in DEEDS.values())

    if len(sites) > 1:
        for joint in list(JOINT.finditer(bare, start, end))[:MAX_JOINTS]:
            if is_event(start, joint.start()) and is_event(joint.end(), end):
                yield start, joint.start()
                start = joint.end()
    yield start, end


def scene_of(sites: Sequence[Site]) -> Site | None:
    """Where the action is: the first place that something happened "in", made as narrow as the
    others allow."""
    ranked = sorted(sites, key=lambda site: (not site.mention.is_scene, site.mention.is_dateline))
    route = [site.location.country for site in sites if site.location and site.mention.is_route]
    ranked = [site for site in ranked if not site.mention.is_route]
    best = next((site for site in ranked if site.location), None)
    if best is None:
        unlisted = next((site for site in ranked if site.mention.is_scene), None)
        # On the way from one town to another, only the country is known.
        if len(route) > 1 and len(set(route)) == 1:
            return Site((unlisted or sites[0]).mention, with_code(route[0]))
        return unlisted
    for site in ranked:
        wide, narrow = best.location, site.location
        is_inside = wide and narrow and wide.kind != narrow.kind and wide.holds(narrow)
        is_as_sure = site.mention.is_scene or not best.mention.is_scene
        if is_inside and is_as_sure and best.mention.candidates and not site.mention.is_dateline:
            best = site
    return best


def are_apart(one: Site | None, other: Site | None) -> bool:
    if not (one and other):
        return False
    if one.location and other.location:
        return not (one.location.holds(other.location) or other.location.holds(one.location))
    return False
