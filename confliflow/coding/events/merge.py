"""Merging the reports of one event, in the order in which they arrived."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from confliflow.coding.events.agreement import (
    are_near,
    have_other_victims,
    same_day,
    same_labels,
    same_place,
    same_toll,
    share_a_template,
)
from confliflow.coding.events.reports import Report
from confliflow.coding.events.terms import Rarity

# Follow-ups go on for weeks. A report is compared with those of its own and the two nearest spans.
SPAN_DAYS = 21
INDEXED_TERMS, MAX_POSTINGS, MAX_CANDIDATES, MAX_COMPARED = 15, 25, 12, 6
SAME_EVENT = 0.12
# What each agreement adds to the likeness of the words, and what each conflict takes away.
SAME_PLACE, SAME_DAY, SAME_TOLL, SAME_NAME, OTHER_LANGUAGE = 0.06, 0.02, 0.05, 0.1, 0.1
OTHER_PLACE, OTHER_DAY, NEW_DAY, OTHER_TOLL = 0.3, 0.05, 0.3, 0.05
OTHER_NAME, OTHER_ACTOR, OTHER_ACTION = 0.1, 0.1, 0.2
# Briefs share most of their few words, so their wording cannot outweigh their facts.
BRIEF_TERMS = 45
SAME_OUTLET, SAME_OUTLET_FOLLOW_UP = 0.2, 0.05
SAME_FACTS, UNSURE = 0.2, 0.05
ALWAYS, NEVER = math.inf, -math.inf


@dataclass
class _Event:
    reports: list[Report] = field(default_factory=list)
    words: dict[str, float] = field(default_factory=dict)  # the sum of its reports' vectors
    length: float = 1.0

    def add(self, report: Report, vector: dict[str, float]) -> None:
        self.reports.append(report)
        if len(self.reports) <= MAX_POSTINGS:
            self.words |= {term: self.words.get(term, 0) + more for term, more in vector.items()}
            self.length = math.hypot(*self.words.values()) or 1.0

    def fit(self, report: Report, vector: dict[str, float]) -> float:
        likeness = sum(self.words.get(term, 0) * more for term, more in vector.items())
        compared = self.reports[:MAX_COMPARED] + self.reports[MAX_COMPARED:][-2:]
        if any(other.article == report.article for other in compared):
            return NEVER
        facts = [_weigh_facts(report, other) for other in compared]
        if ALWAYS in facts:
            return ALWAYS
        # The mean keeps one vague report from hiding a conflict with all the others.
        return likeness / self.length + (max(facts) + sum(facts) / len(facts)) / 2


def merge(reports: Iterable[Report]) -> list[list[Report]]:
    """Each report joins the likeliest event so far, or starts one. None is ever moved."""
    rarity = Rarity()
    events: list[_Event] = []
    index: dict[tuple[object, ...], deque[int]] = defaultdict(lambda: deque(maxlen=MAX_POSTINGS))
    for report in sorted(reports, key=lambda r: (r.arrival, vagueness(r), r.key)):
        vector = rarity.weigh(report.terms)
        shared: Counter[int] = Counter()
        for key in _keys(report, vector, (-1, 0, 1)):
            for number in index.get(key, ()):
                shared[number] += 1 if key[0] == "term" else INDEXED_TERMS
        candidates = sorted(shared, key=lambda number: (-shared[number], number))[:MAX_CANDIDATES]
        fits = {number: events[number].fit(report, vector) for number in candidates}
        best = max(fits, key=fits.__getitem__, default=None)
        if best is None or fits[best] < SAME_EVENT:
            best = len(events)
            events.append(_Event())
        events[best].add(report, vector)
        for key in _keys(report, vector, (0,)):
            if best not in index[key]:
                index[key].append(best)
    return [event.reports for event in events]


def vagueness(report: Report) -> int:
    has_day = report.when is not None and report.when.precision == "day"
    return (not has_day) + (not (report.location and report.is_town))


def _keys(
    report: Report, vector: dict[str, float], shifts: tuple[int, ...]
) -> Iterator[tuple[object, ...]]:
    """What a report shares with the events that are worth comparing it with."""
    if report.about["story"]:
        yield "story", report.about["story"]
    if report.when and (place := report.location.name if report.location else report.place):
        yield from (("scene", place, report.when.first.toordinal() + shift) for shift in shifts)
    day = report.published
    for span in [day.toordinal() // SPAN_DAYS + shift for shift in shifts] if day else [None]:
        yield from (("term", term, span) for term in list(vector)[:INDEXED_TERMS])
        yield from (("name", name, span) for name in report.names)


def _weigh_facts(one: Report, other: Report) -> float:
    place, day, toll = same_place(one, other), same_day(one, other), same_toll(one, other)
    action, actor = same_labels(one.what, other.what), same_labels(one.who, other.who)
    name = bool(one.names & other.names) if one.names and other.names else None
    if not name and have_other_victims(one, other):
        name = False
    is_copy = one.about["story"] and one.about["story"] == other.about["story"]
    if is_copy and (one.passage == other.passage or False not in (action, place)):
        return ALWAYS
    is_brief = min(len(one.terms), len(other.terms)) < BRIEF_TERMS
    if is_brief and False in (place, day, toll, action):
        return NEVER
    if is_brief and False in (actor, name) and not toll:
        return NEVER
    if is_brief and not (place and one.toll and other.toll) and share_a_template(one, other):
        return NEVER
    weight = SAME_PLACE * bool(place) + SAME_DAY * bool(day) + SAME_TOLL * bool(toll)
    if place and day and one.is_town and toll is not False:
        is_translated = one.about["language"] != other.about["language"]
        weight += OTHER_LANGUAGE * is_translated + SAME_FACTS * bool(toll)
    weight -= OTHER_ACTION * (action is False)
    # A follow-up tells of a funeral or a hearing, on another day and in another town.
    if name:
        return weight + SAME_NAME
    is_elsewhere = place is False and not are_near(one.location, other.location)
    weight -= OTHER_PLACE * is_elsewhere + OTHER_TOLL * (toll is False)
    # A follow-up's day is that of some statement. A first report's day is the event's own.
    weight -= (OTHER_DAY if one.refers_back else NEW_DAY) * (day is False)
    weight -= UNSURE * (not (one.refers_back or is_brief)) * ((day is None) + (place is None))
    # An outlet writes all its briefs alike, and seldom breaks the same news twice.
    is_same_outlet = (
        one.about["news_outlet"] and one.about["news_outlet"] == other.about["news_outlet"]
    )
    if is_same_outlet and not (toll and place):
        weight -= SAME_OUTLET_FOLLOW_UP if one.refers_back else SAME_OUTLET
    return weight - OTHER_ACTOR * (actor is False) - OTHER_NAME * (name is False and bool(day))
