"""Words for actions, actors and numbers in Spanish, Portuguese and English.

The classifier says what an article is about. These words only say in which of its sentences.
"""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path

from confliflow.words import key_of

WORDS = tomllib.loads(Path(__file__).with_name("lexicon.toml").read_text("utf-8"))
NUMBERS = {
    name: number for number, names in enumerate(WORDS["numbers"], 2) for name in names.split()
}
STOPWORDS = frozenset(WORDS["stopwords"].split())
LANGUAGES = {code: frozenset(words.split()) for code, words in WORDS["languages"].items()}
LANGUAGE_CHARACTERS = 400
STEM_LETTERS = 5


def _any_of(words: str) -> re.Pattern[str]:
    """A word ending in * stands for all that begin so, and _ for a space."""
    spelt = (word.replace("*", r"\w*").replace("_", " ") for word in words.split())
    return re.compile(rf"\b(?:{'|'.join(spelt)})\b")


SPEECH = _any_of(WORDS["speech"])
OFFICIAL = _any_of(WORDS["official"])
VICTIMS = _any_of(WORDS["victims"])
DEEDS = {name: _any_of(words["verbs"]) for name, words in WORDS["actions"].items()}
ACTIONS = {name: _any_of(" ".join(words.values())) for name, words in WORDS["actions"].items()}
CONCEPTS = ACTIONS | {name: _any_of(words) for name, words in WORDS["actors"].items()}


class _Plain(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = unicodedata.normalize("NFD", chr(code).lower())[0]
        return self[code]


_PLAIN = _Plain({0xA0: " "})


def plain(text: str) -> str:
    """Lower case with no accents. Unlike `words.fold`, it keeps punctuation and every offset."""
    return text.translate(_PLAIN)


@lru_cache(100_000)
def concept_of(word: str) -> str | None:
    return next((name for name, words in CONCEPTS.items() if words.fullmatch(word)), None)


@cache
def concepts_of(label: str) -> frozenset[str]:
    """`homicide`, `Asesinatos` and `Life:Die` are all killings."""
    key = key_of(label)
    return frozenset(name for name, words in CONCEPTS.items() if words.search(key))


@cache
def cues(label: str, verbs_only: bool = False) -> re.Pattern[str]:
    """What shows a label in plain text: its own name, and the words for what it names."""
    known = DEEDS if verbs_only else CONCEPTS
    patterns = [known[name].pattern for name in sorted(concepts_of(label)) if name in known]
    words = key_of(label).split()
    if len("".join(words)) > 2 and not (verbs_only and patterns):
        if len(words) == 1 and len(words[0]) > STEM_LETTERS + 1 and not patterns:
            words = [words[0][: STEM_LETTERS + 1] + r"\w*"]
        patterns.append(r"\b" + r"\W{0,2}".join(words) + r"\b")
    return re.compile("|".join(patterns) or r"(?!)")


def language_of(text: str) -> str | None:
    """By its little words, which unlike letter counts also tell the language of one sentence."""
    words = text[:LANGUAGE_CHARACTERS].lower().split()
    votes = {code: sum(map(own.__contains__, words)) for code, own in LANGUAGES.items()}
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def first_action(text: str) -> int | None:
    bare = plain(text)
    return min((m.start() for words in ACTIONS.values() if (m := words.search(bare))), default=None)
