"""Keeps Kafka in step with Redis, wherever a replica dies or freezes.

A change goes into Redis together with an entry that names the posts and incidents it concerns.
Their events are then published, and the entry is taken out, but only if Redis still holds what was
published. If it does not, another replica has overtaken this one, and its newer event is sent
again so that it is the last on the topic. Any replica finishes an entry that is left behind.
"""

import functools
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable
from typing import Literal

from upstander.kafka.producer import Message, Producer
from upstander.monitoring.metrics import EVENTS
from upstander.monitoring.retrying import Retry
from upstander.settings.groups import KafkaSettings
from upstander.state import keys
from upstander.state.codecs import Unsent, dump, load_standing
from upstander.state.store import Change, Notice, Store
from upstander.times import now_ms

ABANDONED_AFTER_MS = 5000

_STATE_PREFIX = {"post": keys.POST, "incident": keys.INCIDENT}

About = tuple[Literal["post", "incident"], str]
Plan = Callable[[Change], Awaitable[object]]


class Outbox:
    def __init__(
        self, store: Store, producer: Producer, settings: KafkaSettings, retry: Retry
    ) -> None:
        self._store = store
        self._producer = producer
        self._topics = {"post": settings.flags_topic, "incident": settings.incidents_topic}
        self._retry = retry

    async def apply(self, plan: Plan) -> None:
        """Returns once both Redis and Kafka have the change. `plan` may be called again."""
        change, entry = await self._retry(functools.partial(self._commit, plan))
        if entry:
            await self._deliver(entry, change.notices, change.values)

    async def finish(self, entry: str, unsent: Unsent) -> None:
        """Publishes what Redis holds now for an entry that was left behind."""
        about: list[About] = [("post", post_id) for post_id in unsent.posts]
        about += [("incident", incident_id) for incident_id in unsent.incidents]
        await self._deliver(entry, *await self._retry(lambda: self._current(about)))

    async def _commit(self, plan: Plan) -> tuple[Change, str | None]:
        while True:
            change, entry = Change(), None
            await plan(change)
            if change.notices:
                entry = _entry_for(change.notices)
                change.due_ms[entry] = now_ms() + ABANDONED_AFTER_MS
            if not (change.values or change.due_ms or change.done):
                return change, None
            if not await self._store.swap(change):
                return change, entry

    async def _deliver(self, entry: str, notices: list[Notice], states: dict[str, str]) -> None:
        while True:
            messages = [
                Message(
                    self._topics[it.kind],
                    it.id.encode(),
                    it.payload.encode() if it.payload else None,
                )
                for it in notices
            ]
            await self._retry(functools.partial(self._producer.publish, messages))
            for kind, count in Counter([notice.kind for notice in notices]).items():
                EVENTS.labels(kind).inc(count)
            receipt = Change()
            receipt.done.append(entry)
            about = {_STATE_PREFIX[it.kind] + it.id: (it.kind, it.id) for it in notices}
            for key in about:
                receipt.expect(key, states.get(key))
            differing = await self._retry(functools.partial(self._store.swap, receipt))
            if not differing:
                return
            overtaken = [about[key] for key in differing]
            notices, states = await self._retry(functools.partial(self._current, overtaken))

    async def _current(self, about: list[About]) -> tuple[list[Notice], dict[str, str]]:
        """What has vanished without being erased was lost by Redis, and Kafka keeps its word."""
        wanted = [keys.FLAG + name for kind, name in about if kind == "post"]
        for kind, name in about:
            wanted += [_STATE_PREFIX[kind] + name, keys.erased(kind, name)]
        found = await self._store.read(wanted)
        notices = []
        for kind, name in about:
            payload = state = found.get(_STATE_PREFIX[kind] + name)
            if state and kind == "post":
                payload = found.get(keys.FLAG + name) or load_standing(state).retraction
            if payload or keys.erased(kind, name) in found:
                notices.append(Notice(kind, name, payload))
        return notices, found


def _entry_for(notices: list[Notice]) -> str:
    posts = [notice.id for notice in notices if notice.kind == "post"]
    incidents = [notice.id for notice in notices if notice.kind == "incident"]
    return dump(Unsent(uuid.uuid4().hex, posts, incidents))
