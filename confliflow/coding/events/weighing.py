"""How far the facts of two reports speak for one event.

The weights were set on the tuning part of benchmarks/event_merging.py.
"""

import math

from confliflow.coding.events.agreement import (
    are_first_reports,
    are_near,
    have_other_victims,
    name_each_others_place,
    same_day,
    same_labels,
    same_place,
    same_toll,
    share_a_template,
)
from confliflow.coding.events.reports import Report

# What each agreement adds to the likeness of the words, and what each conflict takes away.
SAME_PLACE, SAME_DAY, SAME_TOLL, SAME_NAME, OTHER_LANGUAGE = 0.06, 0.02, 0.05, 0.1, 0.1
OTHER_PLACE, OTHER_DAY, NEW_DAY, OTHER_TOLL = 0.3, 0.05, 0.3, 0.05
OTHER_NAME, OTHER_ACTOR, OTHER_ACTION = 0.1, 0.1, 0.2
# Briefs share most of their few words, so their wording cannot outweigh their facts.
BRIEF_TERMS = 45
SAME_OUTLET, SAME_OUTLET_FOLLOW_UP = 0.2, 0.05
OTHER_FIRST_REPORT = 1  # more than any likeness, but other reports of the event may outvote it
SAME_FACTS, UNSURE = 0.2, 0.05
ALWAYS, NEVER = math.inf, -math.inf


def weigh_facts(one: Report, other: Report) -> float:
    """`one` is the later report. ALWAYS and NEVER settle the matter, whatever the words."""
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
    may_be_there = place or (place is None and not is_brief)
    is_update = may_be_there and one.toll and other.toll and toll is not False
    if not is_update and share_a_template(one, other):
        return NEVER
    is_other_town = place is False and one.is_town and other.is_town and (day or not name)
    is_other_day = day is False and not (name or (toll and place))
    if are_first_reports(one, other) and (
        is_other_day or (is_other_town and not name_each_others_place(one, other))
    ):
        return -OTHER_FIRST_REPORT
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
