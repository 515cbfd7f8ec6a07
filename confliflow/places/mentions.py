"""Finding the words of a text that name places, and not people, streets or groups."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from confliflow.places.gazetteer import Location, named
from confliflow.words import key_of

# Combining accents count as letters, since offsets refer to the text as it was given.
WORD = re.compile(r"[^\W_](?:[^\W_]|[\u0300-\u036f])*")
DATELINE = re.compile(r"\W*[^\W\d][^\n.:–—(]{2,50}?(\.?\s*\(.{2,20}\))?\s*(\.\s?[-–—]|[:–—]| - )")
MAX_NAME_WORDS = 6
CITY = 500_000


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


JOINERS = _words("de del la las los el do da dos das al el ez es ad ar au e y of and")
AT = _words("en em no na in at near outside around")
ROUTE = _words("to from into a al ao hacia desde para")
TOWARDS = ROUTE | _words("de del do da dos das of between entre and y e")
REGIONS = _words("estado departamento provincia region regiao state province governorate oblast")
TOWNS = _words(
    """ciudad municipio localidad comunidad poblado pueblo aldea canton distrito puerto alcaldia
    condado corregimiento vereda cidade povoado city town village district county municipality
    territory camp area"""
)
COMPASS = _words(
    """north south east west central centre center northern southern eastern western northeast
    northwest southeast southwest northeastern northwestern southeastern southwestern norte sur sul
    este leste oeste centro oriente occidente oriental occidental nord sud est ouest rural"""
)
NOT_A_TOWN_AFTER = _words(
    """calle calles avenida av bulevar boulevard colonia col barrio fraccionamiento rua bairro
    cartel clan banda frente hospital escuela penal plaza parque hotel diario sol heraldo senor"""
)
# Each is some town's name, and much more often something else.
EVERYDAY = _words(
    """el la los las de del al un una the a an of on in one two as at it he no na em en para por
    policia estado gobierno justicia seguridad salud fiscal general presidente nacional ejercito
    guardia marina union mara capital ciudad centro palacio congreso federal republica camara
    police army red cross state national unknown aid mission march may mayo marco abril agosto
    domingo lunes martes sabado monday friday sunday isis isil taliban un ngo eln farc america
    san santa santo villa puerto rio sierra city district god dios male port derecho somali"""
) | {"casa blanca"}


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    name: str
    candidates: tuple[Location, ...]  # empty for a name that the gazetteer lacks
    is_scene: bool  # "in Cali", as against "of Cali"
    is_dateline: bool = False
    qualifies: bool = False  # the name before it, as in "Córdoba, Veracruz"
    is_route: bool = False  # "flown to Nairobi"


@lru_cache(100_000)
def _key(word: str) -> str:
    return key_of(word)


def find_mentions(text: str, tagged: Sequence[tuple[int, int]] = ()) -> list[Mention]:
    """The place names of a text, in order. `tagged` are ranges that a tagger took for places."""
    words = list(WORD.finditer(text))
    dateline = DATELINE.match(text)
    dateline_end = dateline.end() if dateline and dateline[0].count(" ") < 9 else 0
    mentions: list[Mention] = []
    names = list(_names(text, words))
    # Ramos is a town, but not in an article about Salvador Ramos.
    surnames = {words[at][0] for at, stop, _ in names if _is_inside_a_name(text, words, at, stop)}
    for first, stop, found in names:
        start, end = words[first].start(), words[stop - 1].end()
        before = [_key(word[0]) for word in words[max(first - 3, 0) : first]][::-1] + [""] * 3
        after = _key(words[stop][0]) if _runs_on(text, words, stop) else ""
        head = before[1] if before[0] in ("de", "del", "do", "da", "of") else before[0]
        follows = bool(mentions) and text[mentions[-1].end : start].strip() in (",", "(")
        kinds = {head, after}
        is_scene = bool(
            before[0] in AT
            or (kinds & (TOWNS | REGIONS) or head in COMPASS)
            or (follows and mentions[-1].is_scene)
            or any(left <= start and end <= right for left, right in tagged)
        )
        is_dateline = end <= dateline_end
        leads = first == 0 or text[end : end + 1] == ","
        if head in NOT_A_TOWN_AFTER or _is_inside_a_name(text, words, first, stop):
            continue
        if text[start:end] in surnames and not is_scene:
            found = tuple(place for place in found if place.kind == "country")
        if after in ("de", "del", "do", "da") and _is_unlisted_name(text, words, stop + 1):
            found = ()  # Valle de Javari is not Valle
        is_acronym = text[start:end].isupper() and end - start < 6 and not is_dateline
        if is_acronym:
            found = tuple(place for place in found if place.kind != "town")
        if not (is_scene or is_dateline or follows or leads or before[0] in TOWARDS):
            found = tuple(place for place in found if place.kind == "country")
        if is_dateline and first == 0 and all(place.kind != "country" for place in found):
            # Washington is the city there, and not the state.
            found = tuple(p for p in found if p.kind == "town" and p.people > CITY) or found
        if head in REGIONS or after in REGIONS:
            found = tuple(place for place in found if place.kind == "region") or found
        elif head in TOWNS or after in TOWNS:
            found = tuple(place for place in found if place.kind == "town") or found
        if found or (is_scene and not is_acronym):
            is_route = not is_scene and (before[0] in ROUTE or (follows and mentions[-1].is_route))
            roles = (is_scene, is_dateline, follows, is_route)
            mentions.append(Mention(start, end, text[start:end], found, *roles))
    return mentions


def _names(
    text: str, words: list[re.Match[str]]
) -> Iterator[tuple[int, int, tuple[Location, ...]]]:
    """Capitalised runs of words: the longest that the gazetteer has, or else the whole run."""
    resume = 0
    for first, word in enumerate(words):
        if first < resume or not word[0][0].isupper():
            continue
        keys, ends = [_key(word[0])], [first + 1]
        while len(keys) < MAX_NAME_WORDS and _runs_on(text, words, first + len(keys)):
            following = words[first + len(keys)][0]
            if not following[0].isupper() and _key(following) not in JOINERS:
                break
            keys.append(_key(following))
            if following[0].isupper():
                ends.append(first + len(keys))
        for stop in reversed(ends):
            key = " ".join(keys[: stop - first])
            if key not in EVERYDAY and key not in COMPASS and (found := named(key)):
                yield first, stop, found
                resume = stop
                break
        else:
            stop = max(end for n, end in enumerate(ends, 1) if end == first + n)
            if first and not set(keys[: stop - first]) <= EVERYDAY | COMPASS:
                yield first, stop, ()


def _runs_on(text: str, words: list[re.Match[str]], number: int) -> bool:
    """Whether only a space or a hyphen parts this word from the one before."""
    if not 0 < number < len(words):
        return False
    gap = text[words[number - 1].end() : words[number].start()]
    return gap in (" ", "-", "'", "’", "\xa0") or (gap in (".", ". ") and words[number][0] == "UU")


def _is_unlisted_name(text: str, words: list[re.Match[str]], number: int) -> bool:
    if not (_runs_on(text, words, number) and words[number][0].istitle()):
        return False
    keys = [_key(word[0]) for word in words[number : number + MAX_NAME_WORDS]]
    return not any(named(" ".join(keys[:length])) for length in range(1, len(keys) + 1))


def _is_inside_a_name(text: str, words: list[re.Match[str]], first: int, stop: int) -> bool:
    """`Santiago` in `Juan Santiago López` is no place, but `Cali` in `En Cali` is."""

    def is_name(number: int) -> bool:
        word = words[number][0]
        is_plain = _key(word) in AT | TOWARDS | JOINERS | COMPASS | REGIONS | TOWNS
        return word.istitle() and not is_plain

    return (_runs_on(text, words, first) and is_name(first - 1)) or (
        _runs_on(text, words, stop) and is_name(stop) and not named(_key(words[stop][0]))
    )
