"""Synthetic news briefs whose labels are known, since they are written from them."""

import random
import tomllib
from dataclasses import dataclass
from pathlib import Path

PHRASES = tomllib.loads(Path(__file__).with_name("phrases.toml").read_text("utf-8"))
LANGUAGES = ("es", "pt", "en")


@dataclass(frozen=True)
class Brief:
    language: str
    section: str
    paragraphs: tuple[str, ...]
    labels: dict[str, list[str]]

    @property
    def title(self) -> str:
        return " ".join(self.paragraphs[0].rstrip(".").split()[:8]) + "…"

    @property
    def text(self) -> str:
        return "\n".join(self.paragraphs)


def _fill(template: str, language: str, dice: random.Random, **parts: str) -> str:
    phrases = PHRASES[language]
    numbers = {"n": dice.randint(2, 29), "m": dice.randint(0, 1)}
    return template.format(
        day=dice.choice(phrases["days"]), people=dice.choice(phrases["people"]), **numbers, **parts
    )


def crime_brief(language: str, dice: random.Random) -> Brief:
    phrases = PHRASES[language]
    who, where = dice.choice(list(phrases["who"])), dice.choice(list(PHRASES["where"]))
    what = dice.sample(list(phrases["what"]), dice.choice((1, 1, 1, 2)))
    deeds = [_fill(dice.choice(phrases["what"][deed]), language, dice) for deed in what]
    lead = _fill(
        dice.choice(phrases["leads"]),
        language,
        dice,
        who=dice.choice(phrases["who"][who]),
        what={"es": " y ", "pt": " e ", "en": " and "}[language].join(deeds),
        town=dice.choice(PHRASES["where"][where]),
    )
    paragraphs = (
        lead[0].upper() + lead[1:],
        _fill(dice.choice(phrases["closings"]), language, dice),
    )
    labels = {"who": [who], "what": sorted(what), "where": [where]}
    return Brief(language, phrases["sections"][0], paragraphs, labels)


def sport_brief(language: str, dice: random.Random) -> Brief:
    town = dice.choice(dice.choice(list(PHRASES["where"].values())))
    paragraphs = tuple(
        _fill(line, language, dice, town=town) for line in PHRASES[language]["sport"]
    )
    return Brief(language, PHRASES[language]["sections"][1], paragraphs, {})


def labelled_briefs(count: int, seed: int = 1) -> list[dict[str, object]]:
    dice = random.Random(seed)
    briefs = (crime_brief(LANGUAGES[number % 3], dice) for number in range(count))
    return [{"text": brief.text, **brief.labels} for brief in briefs]
