"""A replica that is overtaken between Redis and Kafka, staged step by step."""

import asyncio
import json

from upstander.admin.erasing import erase
from upstander.rules.erasures import Subject
from upstander.rules.events import EventWriter
from upstander.rules.revisions import Sighting
from upstander.settings.groups import RedisSettings, StoreSettings
from upstander.state.connection import open_redis
from upstander.state.ledger import Ledger, Sightings
from upstander.state.opening import open_sinks
from upstander.state.store import INDEX_SIZE, Change, Store
from upstander.times import now_ms
from upstander.types import Post, Source, Verdict


async def record(sinks, revision, action):
    source = Source("posts", revision, 0)
    post, verdict = Post("", "p", revision=revision), Verdict(action, 0.5, {}, ())
    sighting = Sighting("p", post, verdict, source, now_ms())
    await Ledger(sinks, EventWriter("test")).record(Sightings(["p"], {"p"}, lambda _: [sighting]))


def overtake(deployment, meanwhile):
    """One replica puts a flag in Redis and freezes. `meanwhile` runs. Then the replica goes on."""
    settings = StoreSettings(**deployment.store_settings())

    async def stage():
        is_frozen, thawed = asyncio.Event(), asyncio.Event()

        async def freezing(attempt):
            result = await attempt()
            is_frozen.set()
            await thawed.wait()
            return result

        async with open_sinks(settings, freezing) as slow, open_sinks(settings) as other:
            frozen = asyncio.create_task(record(slow, 1, "flag"))
            await is_frozen.wait()
            await meanwhile(other)
            thawed.set()
            await frozen

    asyncio.run(stage())
    assert not deployment.redis.exists("upstander:pending")
    return [
        r.value() and json.loads(r.value())["action"] for r in deployment.records(deployment.flags)
    ]


def test_a_late_flag_is_followed_by_the_retraction_that_overtook_it(deployment):
    actions = overtake(deployment, lambda sinks: record(sinks, 2, "allow"))
    assert actions == ["retract", "flag", "retract"]
    assert deployment.standing_flags() == {}


def test_a_late_flag_is_followed_by_the_tombstone_of_an_erasure(deployment):
    assert overtake(deployment, lambda sinks: erase(sinks, Subject("post", "p"))) == [
        None,
        "flag",
        None,
    ]


def test_a_flag_that_redis_loses_meanwhile_is_not_taken_back(deployment):
    async def lose(_):
        deployment.redis.flushall()

    assert overtake(deployment, lose) == ["flag"]


def test_an_index_keeps_its_latest_members(redis_server):
    async def link_too_many():
        async with open_redis(RedisSettings(redis_url=redis_server.url)) as client:
            change = Change()
            change.links += [("upstander:index", f"p{n:04}") for n in range(INDEX_SIZE + 5)]
            await Store(client, retention_days=1).swap(change)

    asyncio.run(link_too_many())
    assert redis_server.client.zrange("upstander:index", 0, 0) == ["p0005"]
    assert redis_server.client.zcard("upstander:index") == INDEX_SIZE
    assert redis_server.client.ttl("upstander:index") > 0
