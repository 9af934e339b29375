"""Topics that drop records, are deleted, or cannot be used."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from confluent_kafka import TopicPartition

from deploy import local_kafka
from tests.support.deployment import Deployment
from tests.support.posts import ABUSIVE, CLEAN, abuse
from tests.support.servers import apache_kafka, wait_for

pytestmark = pytest.mark.apache_kafka


@pytest.mark.parametrize("has_offsets", [True, False], ids=["offsets kept", "offsets expired too"])
def test_records_that_expire_unread_are_an_error_with_their_count(deployment, has_offsets):
    first = deployment.start()
    deployment.send(abuse("read"), partition=0)
    deployment.catch_up()
    first.stop()
    deployment.send(*({"text": CLEAN} for _ in range(4000)), abuse("left"), partition=0)
    [dropped] = deployment.admin.delete_records(
        [TopicPartition(deployment.posts, 0, 4001)]
    ).values()
    dropped.result()
    if not has_offsets:
        deployment.admin.delete_consumer_groups([deployment.group])[deployment.group].result()

    replica = deployment.start()
    deployment.catch_up()
    assert '"count": 4000' in replica.log
    assert replica.metric("upstander_lost_records_total") == 4000
    assert set(deployment.standing_flags()) == {"read", "left"}


def test_a_posts_topic_that_is_replaced_under_a_paused_replica_is_read_from_its_start(deployment):
    replica = deployment.start(session_timeout_ms=60_000)
    deployment.send(*(abuse(f"old{n}") for n in range(100)), partition=0)
    deployment.catch_up()
    replica.process.suspend()
    deployment.replace_topic(deployment.posts)
    deployment.send(*(abuse(f"new{n}") for n in range(150)), partition=0)
    replica.process.resume()

    wait_for(lambda: len(deployment.cached("upstander:flag:")) == 250, "every post", timeout_s=40)
    replica.wait_for_log("deleted and created again")
    assert replica.metric("upstander_replaced_topics_total") >= 1


def test_posts_without_ids_in_a_new_topic_leave_the_old_topics_flags_alone(deployment):
    replica = deployment.start()
    deployment.send(*({"text": ABUSIVE} for _ in range(100)), partition=0)
    deployment.catch_up()
    replica.stop()
    old = deployment.standing_flags()
    deployment.replace_topic(deployment.posts)
    deployment.send(*({"text": [CLEAN, ABUSIVE][n % 2]} for n in range(100)), partition=0)

    for _ in range(2):  # The second time is a replay.
        deployment.reset_offsets()
        replica = deployment.start()
        deployment.catch_up()
        replica.stop()
        flags = deployment.standing_flags()
        assert len(flags) == 150
        assert flags.items() >= old.items()


def test_a_flags_topic_that_is_deleted_is_an_error_and_no_flag_is_lost(deployment):
    replica = deployment.start().joined()
    deployment.delete_topic(deployment.flags)
    deployment.send(abuse("p"))
    replica.wait_for_log("deleted and created again")
    deployment.catch_up()
    assert replica.metric("upstander_replaced_topics_total") == 1
    is_right = deployment.overrides(deployment.flags).get("cleanup.policy") == "compact,delete"
    assert is_right or replica.wait_for_log("should be compact,delete")


def test_a_session_timeout_that_the_broker_refuses_is_named_and_not_ready(deployment):
    replica = deployment.start(session_timeout_ms=2_000_000).wait_for_log("session_timeout_ms")
    for _ in range(20):
        status, cause = replica.get("/readyz")
        assert (status, "session_timeout_ms" in cause) == (503, True)


def test_it_starts_on_a_cluster_whose_policy_limits_topic_settings(
    redis_server, tmp_path, monkeypatch
):
    if not shutil.which("javac"):
        pytest.skip("needs javac")
    jars = shutil.copytree(local_kafka.jars(), tmp_path / "jars", copy_function=os.symlink)
    source = Path(__file__).with_name("ManagedPolicy.java")
    subprocess.run(["javac", "-cp", f"{jars}/*", "-d", tmp_path / "classes", source], check=True)
    Path(shutil.make_archive(jars / "policy", "zip", tmp_path / "classes")).rename(
        jars / "policy.jar"
    )
    monkeypatch.setattr(local_kafka, "jars", lambda: jars)
    properties = {"create.topic.policy.class.name": "ManagedPolicy"}
    with (
        apache_kafka(tmp_path / "kafka", 1, properties) as cluster,
        Deployment(cluster, redis_server, tmp_path) as deployment,
    ):
        deployment.send(abuse("p"), b"junk")
        deployment.start().joined()
        deployment.catch_up()
        assert list(deployment.standing_flags()) == ["p"]
        assert deployment.overrides(deployment.dead_letters)["max.message.bytes"] == str(8 * 2**20)
        assert "min.compaction.lag.ms" in deployment.overrides(deployment.flags)
