"""What the clause that tells an event says of its victims, and whether it is news."""

import re

from confliflow.coding.events.lexicon import DEEDS, NUMBERS, VICTIMS, first_action

TIMES = ("anos", "meses", "semanas", "dias", "horas", "years", "months", "days", "hours")
COUNT = re.compile(rf"(?<![\w:.,/-])(\d{{1,3}}|{'|'.join(NUMBERS)}) (\w+)(?: (\w+))?")
OBJECT = re.compile(r"(?: \w+){0,3}? (?:a una?|uma?|an?(?! un)) (\w{4,})")
SUBJECT = re.compile(r"\b(?:una?|uma?|an?) (\w{4,})(?: \w+){0,4} (?:fue|foi|was) $")
REFERS_BACK = re.compile(
    r"\b(?:el|la|los|las|del|al|o|do|da|no|na|pel[oa]|the|presunto|supuesto)(?: \w+)? $"
    r"|\b(?:caso|case|investig\w+|conden\w+|juicio|funeral)\b"
)
ANYONE = re.compile(r"hombre|homem|mujer|mulher|woman|sujeto|joven|jovem|menor|grupo|tiros|balazos")


def toll_in(bare: str) -> int | None:
    """The first count of people."""
    for count in COUNT.finditer(bare):
        is_harmed = first_action(bare[max(count.start() - 22, 0) : count.start()]) is not None
        is_plural = "s" in (count[2][-1], (count[3] or " ")[-1]) and count[2] not in TIMES
        if VICTIMS.search(f"{count[2]} {count[3]}") or (is_harmed and is_plural):
            return NUMBERS.get(count[1]) or int(count[1])
    return None


def victim_in(bare: str) -> str | None:
    """`taxista` in `mataron a un taxista`. A word that fits anyone is left out."""
    for verb in filter(None, (verbs.search(bare) for verbs in DEEDS.values())):
        found = SUBJECT.search(bare, 0, verb.start()) or OBJECT.match(bare, verb.end())
        if found and not (ANYONE.match(found[1]) or VICTIMS.match(found[1])):
            return found[1]
    return None


def refers_back(bare: str, verb: int | None) -> bool:
    """A follow-up speaks of "the murder", and a first report says "was murdered"."""
    return bool(REFERS_BACK.search(bare, 0, verb or first_action(bare) or 0))
