"""Incidents, and how alert consumers read them."""

import asyncio
import contextlib
import itertools
import os
import signal
import subprocess
import sys

import hypothesis
import pytest

from docs.generate import DOCS
from tests.support.histories import histories
from tests.support.posts import ABUSIVE, CLEAN, abuse, expected_incidents, members
from tests.support.processes import json_lines
from tests.support.servers import wait_for
from upstander.client import Client, Event, Incident


def pile_on(target, authors=5):
    return [abuse(f"{target}-{n}", f"a{n}", target, minute=n) for n in range(authors)]


def client_of(deployment):
    return Client(**deployment.store_settings())


def test_an_incident_opens_grows_and_outlasts_the_deletion_of_its_posts(deployment):
    deployment.start()
    posts = pile_on("t", authors=6)
    deletes = [{"id": post["id"], "deleted": True} for post in posts]
    for step in (posts[:4], posts[4:5], posts[:5], posts[5:], deletes[:1], deletes[1:]):
        deployment.send(*step, partition=0)
        deployment.catch_up()

    updates = json_lines(
        deployment.command("tail", "--no-follow", "--only", "incident", "--author", "a3").stdout
    )
    counts = [(u["version"], u["status"], u["post_count"], u["removed_count"]) for u in updates]
    assert counts[:3] == [(1, "open", 5, 0), (2, "open", 6, 0), (3, "open", 6, 1)]
    assert counts[-1][1:] == ("open", 6, 6)
    assert len({update["incident_id"] for update in updates}) == 1
    assert updates[0]["author_ids"] == ["a0", "a1", "a2", "a3", "a4"]
    assert deployment.standing_flags() == {}


def test_abuse_that_its_author_deletes_at_once_still_opens_an_incident(deployment):
    deployment.start()
    for number in range(6):
        deployment.send(abuse(number, "a", "t", thread_id="c"), {"id": number, "deleted": True})
    deployment.catch_up()

    [incident] = deployment.open_incidents()
    assert (incident["post_count"], incident["removed_count"]) == (6, 6)
    for question in (("--author", "a"), ("--target", "t"), ("--post", "3")):
        assert json_lines(deployment.command("lookup", *question).stdout) == [incident]
    retractions = deployment.compacted(deployment.flags).values()
    assert {(each["reason"], each["thread_id"]) for each in retractions} == {("deleted", "c")}


@pytest.mark.apache_kafka
def test_rolling_back_a_bad_model_withdraws_its_incidents_even_of_deleted_posts(deployment):
    bad = deployment.start(review_threshold=1e-4, flag_threshold=1e-4)
    posts = [abuse(number, "a", "t", text=CLEAN) for number in range(4)]
    deployment.send(*posts, *({"id": number, "deleted": True} for number in range(3)))
    deployment.catch_up()
    assert len(deployment.open_incidents()) == 1
    bad.stop()

    deployment.reset_offsets()
    deployment.start()
    deployment.catch_up()
    assert deployment.open_incidents() == []
    assert deployment.compacted(deployment.flags)["3"]["reason"] == "rescored"
    deployment.redis.flushall()
    deployment.command("rebuild")
    assert deployment.open_incidents() == []


def test_records_that_are_not_understood_are_counted_and_passed_on(deployment):
    deployment.start().joined()
    deployment.send({"schema": 2}, b"\xff", topic=deployment.flags, key="p")

    async def read():
        async with client_of(deployment) as client:
            return [each async for each in client.tail(stop_at_end=True)], client.unknown_count

    messages, count = asyncio.run(read())
    assert ([each.value for each in messages], count) == ([b'{"schema": 2}', b"\xff"], 2)
    done = deployment.command("tail", "--no-follow")
    assert [each["value"] for each in json_lines(done.stdout)] == ['{"schema": 2}', "\ufffd"]
    assert "2 records were not understood" in done.stderr


def test_importing_the_client_loads_no_faust_and_registers_no_metric():
    code = "import sys, upstander.client; print({'faust', 'prometheus_client'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_growth_that_is_held_back_is_told_later(deployment):
    deployment.start(incident_update_ms=3000)
    posts = pile_on("t", authors=9)
    for post in posts:
        deployment.send(post)
        wait_for(
            lambda post=post: deployment.redis.exists(f"upstander:flag:{post['id']}"), "a flag"
        )
    deployment.catch_up()
    [incident] = deployment.open_incidents()
    assert incident["post_count"] == 9
    assert incident["version"] < 5


def test_mentions_name_the_target_when_asked_to(deployment):
    deployment.start(targets_from_mentions=True)
    mentions = ["@Sam", "@sam, @Kim", "(@SAM) me@example.com"]
    deployment.send(*(abuse(n, "a", text=f"{m} {ABUSIVE}") for n, m in enumerate(mentions)))
    deployment.catch_up()
    assert members(deployment.open_incidents()) == [("repeat_harassment", "sam", ["0", "1", "2"])]
    assert deployment.standing_flags()["1"]["mentions"] == ["sam", "kim"]


def test_lookup_answers_by_post_author_and_target(deployment):
    deployment.start()
    deployment.send(*pile_on("t"), abuse("other", "a0", "u"), abuse("late", "a9", "t", minute=900))
    deployment.catch_up()

    def lookup(*question):
        found = json_lines(deployment.command("lookup", *question).stdout)
        return sorted(each.get("post_id") or each["kind"] for each in found)

    assert lookup("--post", "t-1") == ["pile_on", "t-1"]
    assert lookup("--post", "late") == ["late"]
    assert lookup("--author", "a0") == ["other", "pile_on", "t-0"]
    assert lookup("--target", "t") == ["late", "pile_on", "t-0", "t-1", "t-2", "t-3", "t-4"]
    assert lookup("--target", "nobody*") == []
    assert "exactly one" in deployment.command("lookup", status=1).stderr


def test_tail_filters_follows_and_resumes(deployment):
    deployment.start()
    deployment.send(abuse("1", "ann", "t"), abuse("2", "bob\x1b[31m", "t"))
    deployment.catch_up()

    def tail(*options):
        return deployment.command("tail", "--no-follow", *options).stdout

    assert [event["post_id"] for event in json_lines(tail("--author", "ann"))] == ["1"]
    assert "bob [31m > t" in tail("--table")
    group = ["--group", f"{deployment.group}-alerts"]
    assert len(json_lines(tail(*group))) == 2
    deployment.send(abuse("3"))
    command = [sys.executable, "-m", "upstander", "tail", *group]
    env = os.environ | deployment.environment()
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as following:
        assert json_lines(following.stdout.readline())[0]["post_id"] == "3"
        following.send_signal(signal.SIGINT)
        assert following.wait(20) == 0


def test_a_group_that_starts_with_new_events_misses_none_afterwards(deployment):
    deployment.start()
    deployment.send(abuse("old"))
    deployment.catch_up()
    tail = ["tail", "--new", "--no-follow", "--group", f"{deployment.group}-alerts"]
    assert deployment.command(*tail).stdout == ""
    deployment.send(abuse("new"))
    deployment.catch_up()
    assert [event["post_id"] for event in json_lines(deployment.command(*tail).stdout)] == ["new"]


def test_the_client_drops_repeats_and_overtaken_events(deployment):
    deployment.start()
    deployment.send(*pile_on("t"), abuse("e"), {"id": "e", "revision": 2, "text": CLEAN})
    deployment.catch_up()
    for topic in (deployment.flags, deployment.incidents):
        for record in deployment.records(topic):
            deployment.send(record.value(), topic=topic, key=record.key())

    async def read():
        async with client_of(deployment) as client:
            return [m async for m in client.tail(stop_at_end=True)], await client.lookup(target="t")

    messages, found = asyncio.run(read())
    actions = [m.action for m in messages if isinstance(m, Event) and m.post_id == "e"]
    assert actions == ["flag", "retract"]
    assert len(messages) == 8
    assert found.incidents == [m for m in messages if isinstance(m, Incident)]


@pytest.mark.apache_kafka
def test_the_example_in_the_docs_prints_incidents(deployment):
    deployment.start()
    deployment.send(*pile_on("t"))
    deployment.catch_up()
    example = (DOCS / "reading.md").read_text().split("```python")[1].split("```")[0]
    command = [sys.executable, "-uc", example.replace("localhost:9092", deployment.kafka.address)]
    env = os.environ | deployment.environment()
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as consumer:
        first = consumer.stdout.readline()
        consumer.kill()
    assert first.startswith("open pile_on t ('t-0', ")


@pytest.mark.apache_kafka
def test_a_handler_that_raises_and_starts_again_misses_nothing(deployment):
    deployment.start()
    deployment.send(*(abuse(number) for number in range(20)))
    deployment.catch_up()
    handled, failures = set(), [RuntimeError()]

    async def consume():
        async with asyncio.timeout(60), client_of(deployment) as client:
            while len(handled) < 20:
                with contextlib.suppress(RuntimeError):
                    async for event in client.tail(group=f"{deployment.group}-alerts"):
                        if len(handled) == 5 and failures:
                            raise failures.pop()
                        handled.add(event.post_id)
                        if len(handled) == 20:
                            break

    asyncio.run(consume())
    assert handled == set(map(str, range(20)))


@pytest.mark.apache_kafka
def test_two_replicas_end_where_a_simple_model_does(deployment):
    deployment.start().joined()
    deployment.start().joined()
    flagged, counted, runs = [], [], itertools.count()

    @hypothesis.given(histories())
    @hypothesis.settings(max_examples=20, phases=[hypothesis.Phase.generate])
    def holds(history):
        run = next(runs)

        def apart(post):
            return post | {
                name: f"{run}-{post[name]}" for name in ("id", "target_id") if name in post
            }

        for post, partition in history.records:
            deployment.send(apart(post), partition=partition)
        flagged.extend(map(apart, history.flagged))
        counted.extend(map(apart, history.counted))
        deployment.catch_up()
        flags = {key: flag["revision"] for key, flag in deployment.standing_flags().items()}
        assert flags == {post["id"]: post["revision"] for post in flagged}
        assert members(deployment.open_incidents()) == expected_incidents(counted)

    holds()
    assert {kind for kind, *_ in expected_incidents(counted)} == {"pile_on", "repeat_harassment"}
