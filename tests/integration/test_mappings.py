"""The worker on topics as platforms really have them."""

import json

import pytest

from tests.support.posts import ABUSIVE, CLEAN, abuse


def nested(number, body, kind="comment"):
    return json.dumps({"type": kind, "data": {"number": number, "title": "Hi", "body": body}})


def test_a_wrong_mapping_is_loud_and_its_dead_letters_can_be_replayed(deployment):
    deployment.send(*(nested(n, ABUSIVE if n < 5 else CLEAN) for n in range(20)), b"junk")
    checked = deployment.command("check", status=1)
    assert "21 of 21 records are not posts (there is no text at `text`)" in checked.stdout
    replica = deployment.start()
    deployment.catch_up()
    replica.stop()
    assert "the mapping does not fit" in replica.log
    assert deployment.standing_flags() == {}

    mended = {"text_field": "data.title+data.body", "id_field": "data.number"}
    replayed = json.loads(deployment.command("replay", **mended).stdout)
    assert replayed == {"flag": 5, "allow": 15, "dead_letter": 1}
    flags = deployment.standing_flags()
    assert sorted(flags) == list("01234")
    assert flags["0"]["source"]["topic"] == deployment.posts
    assert json.loads(deployment.command("replay", **mended).stdout) == {"dead_letter": 1}
    assert deployment.end() == 21


def test_a_replay_does_not_keep_another_topics_letter_for_ever(deployment):
    deployment.start().joined().stop()
    producer = deployment.producer()
    producer.produce(deployment.dead_letters, b"old", headers={"upstander-first-failed": "1"})
    producer.produce(deployment.dead_letters, b"new")
    producer.flush()
    assert json.loads(deployment.command("replay").stdout) == {
        "expired": 1,
        "from_another_topic": 1,
    }
    [copy] = [
        each
        for each in deployment.records(deployment.dead_letters)
        if each.value() == b"new" and each.headers()
    ]
    assert "upstander-first-failed" in dict(copy.headers())


def test_check_shows_records_as_the_worker_reads_them_and_commits_nothing(deployment):
    deployment.send(nested(1, f"{ABUSIVE}\x1b[2J"), nested(2, "", "like"), headers={"user": "u9"})
    mapping = {
        "text_field": "data.body",
        "author_id_field": "@header.user",
        "filter": "type=comment",
    }
    shown = deployment.command("check", **mapping).stdout
    assert "flag: text='You are a stupid" in shown
    assert "author_id='u9'" in shown
    assert "filtered (skipped)" in shown
    assert "\x1b" not in shown
    assert deployment.committed() == 0
    assert deployment.redis.keys() == ["upstander:changes"]
    assert deployment.records(deployment.flags) == []


def test_several_topics_each_with_its_own_mapping_keep_their_ids_apart(deployment, tmp_path):
    chat, rows = f"{deployment.group}-chat", f"{deployment.group}-rows"
    config = tmp_path / "upstander.toml"
    config.write_text(f"""
        [topics.{chat}]
        value_format = "text"
        id_field = "@key"
        [topics.{rows}]
        value_format = "debezium"
        text_field = "body"
    """)
    for topic in (chat, rows):
        deployment.create_topic(topic)
    deployment.start("--config", config, posts_topic=f"{deployment.posts},{chat},{rows}")

    def change(operation, number, body):
        event = {"op": operation, "before": None, "after": {"id": number, "body": body}}
        deployment.send(
            {"schema": {}, "payload": event}, topic=rows, key=json.dumps({"id": number})
        )

    deployment.send(abuse("1"))
    deployment.send(ABUSIVE, topic=chat, key="1")
    change("c", 1, ABUSIVE)
    change("u", 1, "__debezium_unavailable_value")
    change("r", 2, ABUSIVE)
    deployment.send(None, topic=rows, key='{"id": 2}')
    deployment.catch_up(deployment.posts, chat, rows)
    assert set(deployment.standing_flags()) == {f"{deployment.posts}:1", f"{chat}:1", f"{rows}:1"}


@pytest.mark.apache_kafka
def test_every_compression_is_read(deployment):
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        producer = deployment.producer({"compression.type": codec, "linger.ms": 100})
        deployment.send(*(abuse(f"{codec}{n}") for n in range(50)), producer=producer)
    deployment.start()
    deployment.catch_up()
    assert set(deployment.standing_flags()) == {f"{c}{n}" for c in codecs for n in range(50)}


@pytest.mark.apache_kafka
def test_a_dead_letter_that_is_too_large_points_to_its_record(deployment):
    deployment.create_topic(deployment.dead_letters, {"max.message.bytes": 5000})
    large = abuse("large", padding="x" * 50_000)
    deployment.send(b"junk", large, b"more junk", abuse("after"), key="same")
    deployment.start(max_record_bytes=10_000)
    deployment.catch_up()

    letters = {r.value(): dict(r.headers()) for r in deployment.records(deployment.dead_letters)}
    assert set(letters) == {b"junk", b"", b"more junk"}
    assert letters[b""]["upstander.reason"] == b"too_large"
    assert list(deployment.standing_flags()) == ["after"]
    deployment.command("replay")
    assert sorted(deployment.standing_flags()) == ["after", "large"]


def test_a_replay_does_not_flag_a_post_that_was_edited_clean_since(deployment):
    large = [abuse(name, padding="x" * 2000) for name in ("edited", "left")]
    deployment.send(*large, {"id": "edited", "text": CLEAN})
    deployment.start(max_record_bytes=1000)
    deployment.catch_up()
    assert json.loads(deployment.command("replay").stdout) == {"flag": 2}
    assert list(deployment.standing_flags()) == ["left"]


@pytest.mark.apache_kafka
def test_flags_follow_their_posts_edits_after_a_second_topic_is_added(deployment):
    replica = deployment.start()
    deployment.send(abuse("edited"), abuse("left"), abuse("erased"))
    deployment.catch_up()
    deployment.command("erase", "--post", "erased")
    replica.stop()

    chat = f"{deployment.group}-chat"
    deployment.create_topic(chat)
    deployment.send({"id": "edited", "text": CLEAN}, abuse("erased"), abuse("new"))
    deployment.send({"id": "left", "text": CLEAN}, topic=chat)
    deployment.start(posts_topic=f"{deployment.posts},{chat}")
    deployment.catch_up(deployment.posts, chat)
    assert set(deployment.standing_flags()) == {"left", f"{deployment.posts}:new"}
