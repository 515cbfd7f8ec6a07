"""Telling an edited copy from another event written on the same template."""

import re
from collections import Counter
from difflib import SequenceMatcher

from confliflow.words import fold

NUMBER_WORDS = frozenset(
    """dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince veinte
    dois duas quatro sete oito nove dez onze doze treze quatorze quinze vinte
    two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen twenty
    """.split()  # noqa: SIM905
)
WORD = re.compile(r"([.!?:\n][^\w]*)?([^\W_]+)")
DATELINE = re.compile(r"[^\W_]+( [^\W_]+){0,3} ?[.,:(–—-]")
# A first or last line this short is a byline or a credit, which copies do change.
CREDIT_WORDS = 8
# A long report survives a corrected figure; a brief with another town does not.
MAX_CHANGED_SHARE = 0.1
MAX_SWAP_WORDS = 8
TYPO_LIKENESS = 0.8


def facts_differ(text: str, other: str) -> bool:
    """Whether the two put different names or numbers in the same places."""
    (words, facts), (other_words, other_facts) = _read(text), _read(other)
    ours, theirs = Counter(facts.values()), Counter(other_facts.values())
    allowed = MAX_CHANGED_SHARE * min(len(facts), len(other_facts))
    if min((ours - theirs).total(), (theirs - ours).total()) <= allowed:
        return False
    changed = 0
    edits = SequenceMatcher(None, words, other_words, autojunk=len(words) > 1000).get_opcodes()
    for edit, start, stop, other_start, other_stop in edits:
        if edit == "replace" and min(stop - start, other_stop - other_start) <= MAX_SWAP_WORDS:
            was = [facts[n] for n in range(start, stop) if n in facts]
            now = [other_facts[n] for n in range(other_start, other_stop) if n in other_facts]
            changed += min(_unmatched(was, now), _unmatched(now, was))
    return changed > allowed


def _read(text: str) -> tuple[list[str], dict[int, str]]:
    """The text's words, and by their places the names and numbers among them."""
    lines = text.split("\n")
    for end in (0, -1):
        if len(lines) > 1 and lines[end].count(" ") < CREDIT_WORDS and lines[end][-1:] != ".":
            del lines[end]
    body = "\n".join(lines)
    # A capital shows no name at the start of a sentence, unless that is a dateline.
    matches = WORD.findall(body if DATELINE.match(body) else "." + body)
    words = [word.lower() for _, word in matches]
    facts = {
        place: lower
        for place, ((opens_sentence, word), lower) in enumerate(zip(matches, words, strict=True))
        if _is_number(lower) or (word != lower and not opens_sentence)
    }
    return words, facts


def _is_number(word: str) -> bool:
    return word[0].isdigit() or word in NUMBER_WORDS


def _unmatched(facts: list[str], others: list[str]) -> int:
    def is_same(fact: str, other: str) -> bool:
        if _is_number(fact) or _is_number(other):
            return fact == other
        return SequenceMatcher(None, fold(fact), fold(other)).ratio() >= TYPO_LIKENESS

    return sum(not any(is_same(fact, other) for other in others) for fact in facts)
