"""The words by which reports are compared, made as alike as can be across the three languages."""

import math
import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache

from confliflow.coding.events.lexicon import (
    ACTIONS,
    NUMBERS,
    OFFICIAL,
    STEM_LETTERS,
    STOPWORDS,
    concept_of,
    plain,
)
from confliflow.places.gazetteer import named
from confliflow.places.mentions import WORD
from confliflow.words import key_of

MAX_WORDS, LEAD_WORDS = 400, 60
KEPT_TERMS = 120
NAME_BEFORE, NAME_AFTER = 70, 70  # characters
NAME = re.compile(
    r"\b(?=([A-ZÁÉÍÓÚÑ][^\W\d_A-Z]{2,} (?:de la |del? |d[ao]s? )?[A-ZÁÉÍÓÚÑ][^\W\d_A-Z]{2,}))"
)
NAME_WEIGHT, LEAD_WEIGHT = 1.5, 3
# A few reports say nothing of which words are common, so all start as equally rare.
PRIOR_REPORTS = 30


@lru_cache(200_000)
def _term(word: str) -> str | None:
    key = key_of(word)
    if key in NUMBERS or key.isdigit():
        return str(NUMBERS.get(key, key))
    if key in STOPWORDS or len(key) < 3:
        return None
    # Cognates such as `periodista` and `periodistas`, or `policia` and `police`, share a stem.
    return sys.intern(concept_of(key) or key[: STEM_LETTERS + 1].rstrip("s"))


def terms_of(parts: Sequence[str]) -> Counter[str]:
    """Names count more than other words, and the first words more than the rest."""
    terms: Counter[str] = Counter()
    words = WORD.findall(" ".join(parts)[: MAX_WORDS * 10])[:MAX_WORDS]
    for number, word in enumerate(words):
        if term := _term(word):
            lead = LEAD_WEIGHT if number < LEAD_WORDS else 1
            terms[term] += round(2 * lead * (NAME_WEIGHT if word[0].isupper() else 1))
    return terms


def names_in(text: str) -> frozenset[str]:
    """The full names, such as a victim's, that closely follow or precede a word for an action."""
    text = unicodedata.normalize("NFC", text)
    bare = plain(text)
    actions = [match.span() for words in ACTIONS.values() for match in words.finditer(bare)]
    keys = {
        key_of(name[1])
        for name in NAME.finditer(text)
        if any(start - NAME_BEFORE < name.start() < end + NAME_AFTER for start, end in actions)
    }
    return frozenset(
        key
        for key in keys
        if not named(key) and key.split()[0] not in STOPWORDS and not OFFICIAL.search(key)
    )


class Rarity:
    """TF-IDF over the reports seen so far, so that later reports never change earlier matches."""

    def __init__(self) -> None:
        self._reports = PRIOR_REPORTS
        self._with: Counter[str] = Counter()

    def weigh(self, terms: Mapping[str, int]) -> dict[str, float]:
        """A unit vector of the weightiest terms, weightiest first."""
        weights = {
            term: math.sqrt(count) * math.log(self._reports / (1 + self._with[term]))
            for term, count in terms.items()
        }
        self._reports += 1
        self._with.update(terms.keys())
        kept = sorted(weights, key=lambda term: (-weights[term], term))[:KEPT_TERMS]
        length = math.hypot(*(weights[term] for term in kept))
        return {term: weights[term] / length for term in kept}
