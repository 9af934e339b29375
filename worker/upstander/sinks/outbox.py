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

from upstander.connections.producer import Message, Producer
from upstander.connections.retrying import Retry
from upstander.settings.groups import KafkaSettings
from upstander.sinks import keys
from upstander.sinks.store import Change, Notice, Store
from upstander.sinks.stored import Unsent, dump, load_standing
from upstander.telemetry import EVENTS
from upstander.times import now_ms

ABANDONED_AFTER_MS = 5000

_STATE_PREFIX = {"post": keys.POST, "incident": keys.INCIDENT}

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
        state_keys = [keys.POST + post for post in unsent.posts]
        state_keys += [keys.INCIDENT + incident for incident in unsent.incidents]
        await self._deliver(entry, *await self._retry(lambda: self._current(state_keys)))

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
                Message(self._topics[kind], name.encode(), payload.encode() if payload else None)
                for kind, name, payload in notices
            ]
            await self._retry(functools.partial(self._producer.publish, messages))
            for kind, count in Counter(notice.kind for notice in notices).items():
                EVENTS.labels(kind).inc(count)
            receipt = Change()
            receipt.done.append(entry)
            for kind, name, _ in notices:
                key = _STATE_PREFIX[kind] + name
                receipt.expect(key, states.get(key))
            overtaken = await self._retry(functools.partial(self._store.swap, receipt))
            if not overtaken:
                return
            notices, states = await self._retry(functools.partial(self._current, overtaken))

    async def _current(self, state_keys: list[str]) -> tuple[list[Notice], dict[str, str]]:
        """What has vanished without being erased was lost by Redis, and Kafka keeps its word."""
        posts = [key.removeprefix(keys.POST) for key in state_keys if key.startswith(keys.POST)]
        incidents = [
            k.removeprefix(keys.INCIDENT) for k in state_keys if k.startswith(keys.INCIDENT)
        ]
        subjects = [Notice("post", name, None) for name in posts]
        subjects += [Notice("incident", name, None) for name in incidents]
        wanted = [*state_keys, *(keys.FLAG + name for name in posts)]
        found = await self._store.read(wanted + [keys.erased(*each[:2]) for each in subjects])
        notices = []
        for subject in subjects:
            payload = state = found.get(_STATE_PREFIX[subject.kind] + subject.id)
            if state and subject.kind == "post":
                payload = found.get(keys.FLAG + subject.id) or load_standing(state).retraction
            if payload or keys.erased(subject.kind, subject.id) in found:
                notices.append(subject._replace(payload=payload))
        return notices, found


def _entry_for(notices: list[Notice]) -> str:
    posts = [notice.id for notice in notices if notice.kind == "post"]
    incidents = [notice.id for notice in notices if notice.kind == "incident"]
    return dump(Unsent(uuid.uuid4().hex, posts, incidents))
