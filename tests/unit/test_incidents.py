import random
import uuid

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.posts import START, at, expected_incidents
from upstander.rules.incidents.case import MAX_HITS, Case
from upstander.rules.incidents.hits import scopes_of
from upstander.rules.incidents.updates import take_updates
from upstander.rules.incidents.windows import Hit, Rule, Scope
from upstander.rules.serialization import dump, load_case
from upstander.times import HOUR_MS, plausible_ms, to_ms

RULES = {
    "pile_on": Rule("pile_on", 5, HOUR_MS),
    "repeat_harassment": Rule("repeat_harassment", 3, 24 * HOUR_MS),
}


class Watched:
    """One case, stored between steps as it is in Redis, with the events that it has given."""

    def __init__(self, kind, first_wait_ms=0):
        self.scope, self.first_wait_ms = Scope(kind, "t"), first_wait_ms
        self.stored, self.events = dump(Case()), []

    def step(self, added=(), removed=(), now_ms=0):
        case = load_case(self.stored)
        case.revise(removed, added, RULES[self.scope.kind], lambda _: uuid.uuid4().hex)
        self.events += take_updates(case, self.scope, now_ms, self.first_wait_ms).incidents
        case.shrink(before_ms=0)
        self.stored = dump(case)

    def open(self):
        latest = {event.incident_id: event for event in self.events}
        return [event for event in latest.values() if event.status == "open"]


def hit(number, minute, author="a"):
    return Hit(to_ms(START) + round(minute * 60_000), f"p{number}", author, 0)


@given(
    st.sampled_from(list(RULES)),
    st.lists(
        st.tuples(st.integers(0, 40), st.integers(0, 7), st.booleans()), min_size=10, max_size=40
    ),
    st.randoms(),
)
@settings(max_examples=150)
def test_members_depend_only_on_which_posts_stand(kind, drawn, chance):
    unit = 5 if kind == "pile_on" else 480
    posts = [
        {"id": f"p{n}", "author_id": f"a{author * (kind == 'pile_on')}", "minute": time * unit}
        for n, (time, author, _) in enumerate(drawn)
    ]
    steps = [
        *range(len(posts)),
        *(n for n, (*_, retracted) in enumerate(drawn) if retracted and n % 2),
    ]
    chance.shuffle(steps)
    watched, standing = Watched(kind), set()
    for n in steps:
        own = [hit(n, posts[n]["minute"], posts[n]["author_id"])]
        watched.step(removed=own) if n in standing else watched.step(own)
        standing ^= {n}

    flagged = [
        posts[n] | {"target_id": "t", "created_at": at(posts[n]["minute"])} for n in standing
    ]
    expected = [ids for found, _, ids in expected_incidents(flagged) if found == kind]
    assert sorted(sorted(event.post_ids) for event in watched.open()) == expected


def test_an_episode_keeps_its_id_and_a_later_one_gets_its_own():
    watched = Watched("repeat_harassment")
    watched.step([hit(n, n) for n in range(3)])
    watched.step(removed=[hit(0, 0)])
    watched.step([hit(3, 600)])
    watched.step([hit(n, 10_000 + n) for n in range(4, 7)])
    first, second = dict.fromkeys(event.incident_id for event in watched.events)
    assert [(e.incident_id, e.version, e.status) for e in watched.events] == [
        (first, 1, "open"),
        (first, 2, "withdrawn"),
        (first, 3, "open"),
        (second, 1, "open"),
    ]


def test_a_hundred_thousand_hits_are_one_incident_in_bounded_space_with_few_updates():
    watched = Watched("pile_on", first_wait_ms=5000)
    for first in range(0, 100_000, 250):
        hits = [hit(n, n / 1000, f"a{n}") for n in range(first, first + 250)]
        watched.step(hits, now_ms=first * 60)
        assert len(watched.stored) < MAX_HITS * 75
    watched.step(removed=[hit(0, 0, "a0")], now_ms=10**9)

    [incident] = watched.open()
    assert incident.post_count == 99_999
    assert incident.author_count == pytest.approx(99_999, rel=0.03)
    assert len(incident.post_ids) == len(incident.author_ids) == 100
    assert incident.first_at == START
    assert len(watched.events) == incident.version < 40


@pytest.mark.parametrize("authors", [400, 600, 5000, 40_000])
def test_authors_who_come_back_are_counted_once(authors):
    watched, chance = Watched("pile_on"), random.Random(authors)
    names = [f"a{chance.randrange(authors)}" for _ in range(60_000)]
    for first in range(0, len(names), 1000):
        watched.step([hit(n, n / 1000, names[n]) for n in range(first, first + 1000)])
    assert watched.open()[0].author_count == pytest.approx(len(set(names)), rel=0.03)


def test_a_large_pile_on_is_withdrawn_when_only_one_authors_posts_still_count():
    watched = Watched("pile_on")
    crowd = [hit(n, n / 1000, f"a{n}") for n in range(2000)]
    watched.step(crowd)
    watched.step([hit(n, n / 1000, "flooder") for n in range(2000, 4000)])
    watched.step(removed=crowd)
    assert watched.open() == []


def test_one_authors_flood_does_not_hide_a_pile_on():
    watched = Watched("pile_on")
    watched.step([hit(n, 0, f"a{n}") for n in range(3)])
    watched.step([hit(n, n / 1000, "flooder") for n in range(3, 3000)])
    assert watched.open() == []
    watched.step([hit(3000, 10, "last")])
    assert [event.author_count for event in watched.open()] == [5]


def test_a_wild_timestamp_disturbs_nothing():
    assert [plausible_ms(ms) for ms in (0, -1, 10**15)] == [None, None, None]
    watched = Watched("repeat_harassment")
    for each in (hit(0, 0), hit(1, 1), hit(8, 500_000), hit(9, -5_000_000), hit(2, 2)):
        watched.step([each])
    assert [event.post_ids for event in watched.events] == [("p0", "p1", "p2")]


def test_posts_at_oneself_or_without_an_author_do_not_count():
    assert scopes_of("a", ["a"]) == scopes_of(None, ["t"]) == []


def test_dropping_the_hits_of_a_finished_incident_gives_no_event():
    watched = Watched("pile_on")
    watched.step([hit(n, n, f"a{n}") for n in range(30)])
    watched.step([hit(n, 9000, f"a{n}") for n in range(30, MAX_HITS)])
    for n in range(MAX_HITS, MAX_HITS + 33):
        watched.step([hit(n, 9000, f"a{n}")])
    first = watched.events[0]
    assert [event for event in watched.events if event.incident_id == first.incident_id] == [first]
