"""The checks behind `upstander check`. One that fails does not stop those that can still run."""

from collections.abc import AsyncIterator
from typing import Literal, NamedTuple

import msgspec

from upstander.cli.terminal import inert
from upstander.decoding.decoder import Decoder, Outcome
from upstander.decoding.diagnosis import SAMPLE_SIZE, absent_fields, mapping_problems
from upstander.errors import UpstanderError
from upstander.kafka import topics
from upstander.kafka.connection import connection
from upstander.kafka.reading import read_latest
from upstander.kafka.rights import worker_rights
from upstander.scoring.moderator import Moderator
from upstander.settings.groups import Settings
from upstander.state.connection import inspect_server, open_redis
from upstander.state.store import Store
from upstander.stream.pipeline import decoders_for
from upstander.types import Fault, Post, Record, Skip


class Result(NamedTuple):
    status: Literal["ok", "note", "FAILED", ""]
    text: str


Results = AsyncIterator[Result]


async def run_checks(settings: Settings, show: int) -> Results:
    moderator = None
    try:
        moderator = Moderator.from_settings(settings)
        yield Result("ok", f"Model: {moderator.describe()}")
    except UpstanderError as error:
        yield Result("FAILED", f"Model: {error}")
    for results in (_redis(settings), _kafka(settings, moderator, show)):
        async for result in _caught(results):
            yield result


async def _caught(results: Results) -> Results:
    try:
        async for result in results:
            yield result
    except UpstanderError as error:
        yield Result("FAILED", str(error))


async def _redis(settings: Settings) -> Results:
    async with open_redis(settings) as redis:
        info = await inspect_server(redis)
        await Store(redis, settings.retention_days).try_out()
    yield Result("ok", "Redis: reads, writes and scripts work")
    if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
        yield Result("note", "Redis: when full it evicts flags; set maxmemory-policy noeviction")
    if info.get("aof_enabled") == 0:
        yield Result("note", "Redis: after a restart it may need a rebuild; set appendonly yes")


async def _kafka(settings: Settings, moderator: Moderator | None, show: int) -> Results:
    brokers = (await topics.describe(settings, [])).brokers
    checks = [_broker(settings, address) for address in brokers]
    checks += [_rights(settings), *(_topic(settings, topic) for topic in settings.all_topics)]
    checks += [
        _records(settings, topic, decoder, moderator, show)
        for topic, decoder in decoders_for(settings).items()
    ]
    for results in checks:
        async for result in _caught(results):
            yield result


async def _broker(settings: Settings, address: str) -> Results:
    async with connection(settings, address):
        yield Result("ok", f"Broker {address}")


async def _rights(settings: Settings) -> Results:
    for right, granted in (await worker_rights(settings, settings.group)).items():
        yield Result("ok", right) if granted else Result("FAILED", f"{right}: not granted")


async def _topic(settings: Settings, topic: str) -> Results:
    cluster = await topics.describe(settings, [topic])
    if topic not in cluster.partitions:
        if topic not in settings.posts_topics:
            await topics.create_topic(
                settings, cluster, topic, settings.retention_days, only_try=True
            )
            yield Result("ok", f"Topic {topic}: missing, and the worker may create it")
        return
    yield Result("ok", f"Topic {topic}: {cluster.partitions[topic]} partitions")
    wanted = topics.config_for(settings, topic, settings.retention_days).get("cleanup.policy")
    policy = (await topics.topic_config(settings, topic)).get("cleanup.policy")
    if wanted and policy and set(policy.split(",")) != set(wanted.split(",")):
        yield Result("note", f"Topic {topic}: cleanup.policy is {policy}, and should be {wanted}")


async def _records(
    settings: Settings, topic: str, decoder: Decoder, moderator: Moderator | None, show: int
) -> Results:
    records = await read_latest(settings, topic, max(SAMPLE_SIZE, show))
    if not records:
        yield Result("note", f"Records of {topic}: there are none, so the mapping is untried")
        return
    outcomes = [decoder.decode(record) for record in records]
    posts = [outcome for outcome in outcomes if isinstance(outcome, Post)]
    problems = mapping_problems(decoder.layout, outcomes)
    summary = "; ".join(problems) or f"{len(posts)} of the latest {len(records)} are posts"
    yield Result("FAILED" if problems else "ok", f"Records of {topic}: {summary}")
    for record, outcome in zip(records[:show], outcomes, strict=False):
        reading = _as_read(record, outcome, decoder, moderator)
        yield Result("", f"{record.partition}:{record.offset} {reading}")
    if posts and not problems:
        for field in absent_fields(decoder.layout, posts):
            yield Result("note", f"Records of {topic}: none of them has {field}_field")
        if all(post.id is None for post in posts):
            yield Result("note", "Posts without ids cannot be edited or deleted: see id_field")
        aimed = (
            post.target_id or settings.targets_from_mentions for post in posts if post.author_id
        )
        if not any(aimed):
            yield Result("note", "Incidents need author_id_field, and target_id_field or mentions")


def _as_read(
    record: Record, outcome: Outcome, decoder: Decoder, moderator: Moderator | None
) -> str:
    if isinstance(outcome, Skip | Fault):
        fate = outcome.detail if isinstance(outcome, Fault) else "skipped"
        value = (record.value or b"")[:1000].decode(errors="replace")
        return f"{outcome.reason} ({fate}): {inert(value)}"
    fields = msgspec.to_builtins(outcome) | {"id": decoder.post_id(outcome.id, record)}
    action = f"{moderator.score_batch([outcome.text]).pick([0])[0].action}: " if moderator else ""
    return action + " ".join(f"{name}={inert(repr(value))}" for name, value in fields.items())
