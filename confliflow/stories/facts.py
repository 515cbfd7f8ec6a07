"""Telling an edited copy from another event written on the same template."""

import re
from collections import defaultdict
from difflib import SequenceMatcher

from confliflow.words import fold

NUMBER_WORDS = frozenset(
    """dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince veinte
    dois duas quatro sete oito nove dez onze doze treze quatorze quinze vinte
    two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen twenty
    """.split()  # noqa: SIM905
)
WORD = re.compile(r"([.!?:\n][^\w]*)?([^\W_]+)")
# A long report survives a corrected figure; a brief with another town does not.
MAX_CHANGED_SHARE = 0.1
TYPO_LIKENESS = 0.8


def facts_differ(text: str, other: str) -> bool:
    """Whether the two put different names or numbers between the same words."""
    ours, theirs = _slots(text), _slots(other)
    shared = ours.keys() & theirs.keys()
    changed = sum(
        not any(_same_fact(a, b) for a in ours[slot] for b in theirs[slot])
        or (len(ours[slot]) == len(theirs[slot]) and ours[slot] != theirs[slot])
        for slot in shared
        if len(ours[slot]) > 1 or not _same_fact(min(ours[slot]), min(theirs[slot]))
    )
    return changed > MAX_CHANGED_SHARE * len(shared)


def _slots(text: str) -> dict[tuple[str, str], set[str]]:
    """Each run of names and numbers, under the words before and after it."""
    matches = WORD.findall("." + text)
    slots = defaultdict(set)
    before, run = "", []
    for opens_sentence, word in matches:
        lower = word.lower()
        if word[0].isdigit() or lower in NUMBER_WORDS or (word != lower and not opens_sentence):
            run.append(lower)
            continue
        if run:
            slots[before, lower].add(" ".join(run))
        before, run = lower, []
    return slots


def _same_fact(fact: str, other: str) -> bool:
    if fact == other:
        return True
    words, others = set(fold(fact).split()), set(fold(other).split())
    if words <= others or others <= words:
        return True
    is_figure = any(word[0].isdigit() or word in NUMBER_WORDS for word in words ^ others)
    return not is_figure and SequenceMatcher(None, fact, other).ratio() >= TYPO_LIKENESS
