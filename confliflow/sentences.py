"""Where the sentences of a news text begin and end."""

import re
from itertools import pairwise

ABBREVIATIONS = """sr sra srta dr dra lic ing gral cnel tte cap sgto pdte prof av col núm
art ee uu sto sta mr mrs ms st gen lt sgt gov sen rep jr vs"""
SHORT_FORMS = frozenset(ABBREVIATIONS.split())
ENDING = re.compile(r"""(?:[.!?…؟]["'”’»)\]]*(?=\s)|[。！？]|\n)\s*""")
LAST_WORD = re.compile(r"\w{1,5}$")


def split_sentences(text: str) -> list[tuple[int, int]]:
    """Character ranges that hold all of the text but the space between sentences."""
    cuts = [0, *(end.end() for end in ENDING.finditer(text) if _closes(text, end)), len(text)]
    ranges = []
    for start, stop in pairwise(cuts):
        sentence = text[start:stop]
        if sentence.strip():
            ranges.append((stop - len(sentence.lstrip()), start + len(sentence.rstrip())))
    return ranges


def _closes(text: str, ending: re.Match[str]) -> bool:
    if "\n" in ending[0]:
        return True
    if text[ending.end() : ending.end() + 1].islower():
        return False
    word = LAST_WORD.search(text, max(ending.start() - 5, 0), ending.start())
    if ending[0][0] != "." or not word:
        return True
    is_initial = len(word[0]) == 1 and word[0].isupper()
    return not (is_initial or word[0].lower() in SHORT_FORMS)
