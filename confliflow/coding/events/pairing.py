"""Pairing actor, action and place within the clauses of one article."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from confliflow.coding.events.articles import Article, Labelled
from confliflow.coding.events.clauses import Clause, are_apart, scene_of
from confliflow.coding.events.lexicon import concepts_of, cues, first_action
from confliflow.tagged.tags import Span

# The labels that a model gives to each of some sentences.
SentenceCoder = Callable[[list[str]], list[Collection[str]]]


@dataclass
class Deed:
    """One event of an article: the clauses that tell it, and its labels."""

    clauses: list[Clause]
    what: list[str]
    who: list[str] = field(default_factory=list)
    verb: int | None = None  # its offset in the first clause
    is_placed: bool = True  # false if nothing showed which of the clauses tells it


def is_trigger(span: Span) -> bool:
    """Entity types are short and in capitals; `Conflict:Attack` and `ATTACK` are triggers."""
    return not (span.label.isupper() and len(span.label) <= 4)


def find_deeds(
    article: Article, clauses: list[Clause], code: SentenceCoder | None = None
) -> list[Deed]:
    triggers = [span for span in article.spans if is_trigger(span)]
    actions = article.what or {}
    if not actions and not article.is_classified:
        actions = {span.label: [] for span in triggers}
    coded: list[Collection[str]] = [()] * len(clauses)
    if code and len(clauses) > 1 and max(len(actions), len(article.who)) > 1:
        coded = code([article.text[clause.start : clause.end] for clause in clauses])

    def shows(label: str, number: int) -> int | None:
        clause = clauses[number]
        for span in triggers:
            is_same = span.label == label or concepts_of(span.label) & concepts_of(label)
            if is_same and clause.holds(span.start):
                return span.start - clause.start
        if match := cues(label).search(clause.bare):
            return match.start()
        return 0 if label in coded[number] else None

    actors = [
        [label for label in article.who if shows(label, number) is not None]
        for number in range(len(clauses))
    ]
    told: list[tuple[int, str, int | None]] = []
    unplaced = []
    for label, evidence in actions.items():
        numbers = _clauses_that_tell(label, evidence, clauses, shows)
        told += [(number, label, shows(label, number)) for number in numbers]
        if not numbers:
            unplaced.append(label)
    deeds: list[Deed] = []
    for number, label, verb in sorted(told, key=lambda each: each[:2]):
        _add(deeds, Deed([clauses[number]], [label], list(actors[number]), verb))
    for label in unplaced:
        _add(deeds, _somewhere(label, actions[label], clauses, actors))
    shown = {label for named in actors for label in named}
    for deed in deeds:
        deed.who = deed.who or _implied_actors(deed, len(deeds) == 1, article.who, shown)
    return deeds


def _clauses_that_tell(
    label: str,
    evidence: Sequence[tuple[int, int]],
    clauses: list[Clause],
    shows: Callable[[str, int], int | None],
) -> list[int]:
    """The first clause that shows the label, and later ones that report it of another place."""
    showing = [number for number in range(len(clauses)) if shows(label, number) is not None]
    backed = [number for number in showing if not evidence or clauses[number].within(evidence)]
    numbers = backed[:1]
    scenes = [scene_of(clauses[number].sites) for number in numbers]
    for number in showing if numbers else ():
        scene = scene_of(clauses[number].sites)
        is_elsewhere = scene and scene.mention.is_scene and all(are_apart(scene, s) for s in scenes)
        if is_elsewhere and cues(label, verbs_only=True).search(clauses[number].bare):
            numbers.append(number)
            scenes.append(scene)
    return numbers


def _somewhere(
    label: str, evidence: Sequence[tuple[int, int]], clauses: list[Clause], actors: list[list[str]]
) -> Deed:
    """A label that no word shows. It takes an actor only if its whole passage names just one."""
    numbers = [n for n, clause in enumerate(clauses) if clause.within(evidence)]
    numbers = numbers or list(range(len(clauses)))
    acting = [n for n in numbers if first_action(clauses[n].bare) is not None] or numbers
    named = list(dict.fromkeys(who for number in acting for who in actors[number]))
    passage = [clauses[number] for number in acting]
    return Deed(passage, [label], named * (len(named) == 1), is_placed=len(acting) == 1)


def _add(deeds: list[Deed], deed: Deed) -> None:
    """A clause that brings no other place or actor goes on with an event already told."""
    scene = scene_of(deed.clauses[0].sites)
    for earlier in reversed(deeds):
        is_same_clause = deed.clauses[0] in earlier.clauses
        has_other_actor = deed.who and earlier.who and set(deed.who).isdisjoint(earlier.who)
        is_elsewhere = are_apart(scene, scene_of(earlier.clauses[0].sites))
        if not deed.is_placed and len(deeds) > 1:
            break
        if is_same_clause or not (has_other_actor or is_elsewhere or deed.what[0] in earlier.what):
            earlier.what = list(dict.fromkeys(earlier.what + deed.what))
            if deed.is_placed and not is_same_clause:
                earlier.clauses.append(deed.clauses[0])
                earlier.who = earlier.who or deed.who
            return
    deeds.append(deed)


def _implied_actors(deed: Deed, is_alone: bool, who: Labelled, shown: set[str]) -> list[str]:
    """For a clause that names no actor: those of the article that can be no other's.

    `shown` are the actors that other clauses name.
    """
    is_only_event = is_alone and deed.is_placed
    if is_only_event and len(who) == 1:
        return list(who)
    free = [label for label in who if label not in shown]
    backed = [label for label in free if any(c.within(who[label]) for c in deed.clauses)]
    implied = backed or [label for label in free if not who[label]]
    return implied if is_only_event or len(implied) == 1 else []
