"""The forms of a keyword, in folded spelling. Forms that no language has match nothing.

A stemmer would be shorter, but it gives `partido` and `parte`, or `arma` and `armar`, one
stem. Listing the forms of the keyword itself never joins two words.
"""

PLURALS = {"z": "ces", "ao": "oes", "al": "ais", "el": "eis", "il": "is", "m": "ns"}
# The third person and the participles, in Spanish and then in Portuguese: what news uses.
CONJUGATIONS = {
    "ar": "a an o aron aba aban ara aran ado ada ados adas ando arlo arla am ou aram ava avam",
    "er": "e en io ieron ia ian ido ida idos idas iendo erlo erla em eu eram endo",
    "ir": "e en io ieron ia ian ido ida idos idas iendo irlo irla em iu iram indo",
}
SHORTEST_INFLECTED = 3


def forms(word: str, language: str | None) -> frozenset[str]:
    """With no language, the forms of Spanish, Portuguese and English together."""
    found = {word}
    if len(word) >= SHORTEST_INFLECTED and word.isalpha():
        if language != "en":
            found |= _iberian(word)
        if language in ("en", None):
            found |= _english(word)
    return frozenset(found)


def _iberian(word: str) -> set[str]:
    found = {word + "s"} if word[-1] in "aeiou" else {word + "es", word + "s"}
    found |= {word.removesuffix(end) + to for end, to in PLURALS.items() if word.endswith(end)}
    if word.endswith(("ado", "ido", "ero", "eiro", "ario", "ico", "ino", "oso", "erto", "orto")):
        found |= {word[:-1] + "a", word[:-1] + "as"}
    if word.endswith("or"):
        found |= {word + "a", word + "as"}
    if len(word) >= SHORTEST_INFLECTED + 2:
        found |= {word[:-2] + ending for ending in CONJUGATIONS.get(word[-2:], "").split()}
    return found


def _english(word: str) -> set[str]:
    if word.endswith("y") and word[-2] not in "aeiou":
        return {word[:-1] + "ies", word[:-1] + "ied", word + "ing"}
    stems = {word[:-1]} if word.endswith("e") else {word, word + word[-1]}
    plural = word + ("es" if word.endswith(("s", "sh", "ch", "x")) else "s")
    return {plural} | {stem + ending for stem in stems for ending in ("ed", "ing")}
