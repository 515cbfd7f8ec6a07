"""Merging the reports of one event, in the order in which they arrived."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from confliflow.coding.events.reports import Report
from confliflow.coding.events.terms import Rarity
from confliflow.coding.events.weighing import ALWAYS, NEVER, weigh_facts

# Follow-ups go on for weeks. A report is compared with those of its own and the two nearest spans.
SPAN_DAYS = 21
INDEXED_TERMS, MAX_POSTINGS, MAX_CANDIDATES, MAX_COMPARED = 15, 25, 12, 6
SAME_EVENT = 0.12  # the likeness of the words, plus the weight of the facts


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
        facts = [weigh_facts(report, other) for other in compared]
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
