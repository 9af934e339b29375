"""Replicas that die, stop, come, go and freeze."""

import signal
import time

import pytest

from tests.support import faulty_worker
from tests.support.load import count_duplicates
from tests.support.posts import abuse
from tests.support.servers import wait_for

pytestmark = pytest.mark.apache_kafka


def test_kill_9(deployment, under_load):
    replica = deployment.start().joined()
    with under_load(deployment):
        replica.stop(signal.SIGKILL)
        deployment.start()


def test_sigterm_commits_leaves_the_group_and_repeats_nothing(deployment, under_load):
    replica = deployment.start(session_timeout_ms=120_000).joined()
    with under_load(deployment):
        assert replica.stop() == 0
        deployment.start().joined()  # It would wait for a member that had not left.
    assert count_duplicates(deployment) == 0


def test_replicas_joining_and_leaving(deployment, under_load):
    first = deployment.start().joined()
    with under_load(deployment):
        others = [deployment.start(), deployment.start()]
        others[0].joined()
        assert first.stop() == 0
        others[1].joined()


def test_a_replica_frozen_past_its_session(deployment, under_load):
    frozen = deployment.start().joined()
    other = deployment.start().joined()
    with under_load(deployment):
        frozen.process.suspend()
        other.wait_for_log('"assigned"', other.log.count('"assigned"') + 1)
        assignments = frozen.log.count('"assigned"')
        time.sleep(1)
        frozen.process.resume()
        frozen.wait_for_log('"assigned"', assignments + 1)


def test_a_post_that_crashes_the_model_is_set_aside_alone(deployment):
    posts = [abuse(f"p{number}") for number in range(300)]
    posts.insert(0, abuse("poison"))  # The edit that fails must not clear this flag.
    posts.insert(100, {"id": "poison", "text": faulty_worker.POISON})
    posts.insert(200, {"id": "hiccup", "text": faulty_worker.HICCUP})
    deployment.send(*posts)
    replica = deployment.start(program=faulty_worker.PROGRAM)
    deployment.catch_up()

    [letter] = deployment.records(deployment.dead_letters)
    assert (letter.key(), dict(letter.headers())["upstander.reason"]) == (b"poison", b"model_error")
    assert deployment.standing_flags().keys() >= {"poison", *(f"p{n}" for n in range(300))}
    assert replica.stop() == 0


def test_a_model_that_breaks_stops_the_replica_and_dead_letters_nothing(deployment, under_load):
    replica = deployment.start(program=faulty_worker.PROGRAM).joined()
    with under_load(deployment):
        deployment.send({"text": faulty_worker.FATAL})
        wait_for(lambda: replica.process.poll() is not None, "the replica to exit")
        assert replica.process.returncode == 1
        deployment.start()
