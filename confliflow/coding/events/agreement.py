"""Whether two reports give the same facts: True, False, or None if they do not say enough."""

import math

from confliflow.coding.events.reports import Report
from confliflow.coding.events.terms import terms_of
from confliflow.places.gazetteer import Location
from confliflow.stories.facts import facts_differ
from confliflow.words import key_of

NEARBY_DEGREES = 0.3  # about 30 km
TOLL_RISE = 1.6
TEMPLATE_SHARE = 0.6


def same_labels(labels: tuple[str, ...], others: tuple[str, ...]) -> bool | None:
    if not (labels and others):
        return None
    return not {label.casefold() for label in labels}.isdisjoint(map(str.casefold, others))


def are_first_reports(*reports: Report) -> bool:
    """Each breaks news of a day that it names, so its day and its town are the event's own."""
    return all(
        not report.refers_back and report.when and report.when.precision == "day"
        for report in reports
    )


def same_toll(one: Report, other: Report) -> bool | None:
    """A toll often rises a little from one report to the next, which is no conflict."""
    if not (one.toll and other.toll):
        return None
    (_, first), (_, then) = sorted([(one.arrival[1], one.toll), (other.arrival[1], other.toll)])
    return None if first < then <= TOLL_RISE * first else first == then


def have_other_victims(one: Report, other: Report) -> bool:
    """A taxi driver in one, a teacher in the other. Across languages, the words cannot tell."""
    if not (one.victim and other.victim) or one.about["language"] != other.about["language"]:
        return False
    return one.victim not in key_of(other.passage) and other.victim not in key_of(one.passage)


def same_place(one: Report, other: Report) -> bool | None:
    """True for one town, or for one region where neither names a town."""
    names = [key_of(report.place or "") for report in (one, other)]
    ours, theirs = one.location, other.location
    are_towns = one.is_town and other.is_town
    if ours and theirs and (ours.holds(theirs) or theirs.holds(ours)):
        if not are_towns:
            is_one_region = ours.kind == theirs.kind == "region" and one.is_town == other.is_town
            return is_one_region or None
        if names[0] == names[1] or ours.kind == theirs.kind == "town":
            return True
    elif names[0] and names[0] == names[1]:
        return None if ours and theirs else True
    elif not ((ours and theirs) or are_towns):
        return False if same_labels(one.where, other.where) is False else None
    # One outlet names the village, another the town that it is near.
    is_named = any(
        name and f" {name} " in f" {key_of(report.passage)} "
        for name, report in zip(names, (other, one), strict=True)
    )
    return None if is_named else False


def name_each_others_place(one: Report, other: Report) -> bool:
    """As reports do when one names a suburb first, and the other its city."""
    return all(
        terms_of([report.place or ""]).keys() <= rival.terms.keys()
        for report, rival in ((one, other), (other, one))
    )


def are_near(one: Location | None, other: Location | None) -> bool:
    if not (one and other and one.kind == other.kind == "town"):
        return False
    ours, theirs = ([place.latitude or 0, place.longitude or 0] for place in (one, other))
    return math.dist(ours, theirs) < NEARBY_DEGREES


def same_day(one: Report, other: Report) -> bool | None:
    """A night's event is dated to either side of midnight, so one day off is no conflict."""
    if not (one.when and other.when):
        return None
    for report, rival in ((one.when, other), (other.when, one)):
        if report.precision == "day" and rival.published and rival.published < report.first:
            return False  # it would have been in print before it happened
    early, late = sorted((one.when, other.when), key=lambda when: when.last)
    gap = (late.first - early.last).days
    if late.precision == "published":
        return None if 1 < gap <= 7 else gap <= 1
    if gap == 0 and {early.precision, late.precision} <= {"day", "published"}:
        return True
    return None if gap <= 1 else False


def share_a_template(one: Report, other: Report) -> bool:
    """The same words around other names or numbers."""
    words, others = set(key_of(one.passage).split()), set(key_of(other.passage).split())
    is_alike = len(words & others) > TEMPLATE_SHARE * max(len(words), len(others))
    return is_alike and facts_differ(one.passage, other.passage)
