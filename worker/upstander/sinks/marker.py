"""Watches for two things that happen behind a replica's back: erasures, and Redis losing data.

An erasure replaces the marker key. A batch's change expects the marker that it was planned under,
so none can slip past an erasure.
"""

import contextlib

import msgspec

from upstander.connections.reading import read_latest, read_topic
from upstander.erasures import Erasure, Erasures, subjects_of
from upstander.records import Event
from upstander.settings.groups import KafkaSettings
from upstander.sinks import keys
from upstander.sinks.history import read_message, version_of
from upstander.sinks.store import Store
from upstander.sinks.stored import load_standing
from upstander.standing import is_older
from upstander.telemetry import REDIS_LOSSES, log
from upstander.times import now_ms

_EVENTS_COMPARED = 20


class MarkerWatch:
    def __init__(self, store: Store, settings: KafkaSettings) -> None:
        self.erasures = Erasures()
        self.marker: str | None = None
        """The latest that was seen. `erasures` is complete while Redis still holds it."""
        self._store = store
        self._settings = settings
        self._read_up_to: dict[int, int] = {}

    async def refresh(self) -> None:
        while not (marker := await self._store.marker()):
            await self._store.renew_marker(only_if_missing=True)
        if marker != self.marker:
            await self._read_erasures()
            self.marker = marker
        if self._store.has_gone_back:
            self._store.has_gone_back = False
            _report_loss()

    async def compare_with_kafka(self) -> None:
        """Finds a loss from before this replica started: Redis must know the latest events."""
        recent_ms = now_ms() - self._store.keep_ms // 2
        events = [
            message
            for record in await read_latest(
                self._settings, self._settings.flags_topic, _EVENTS_COMPARED
            )
            if record.timestamp > recent_ms
            and isinstance(message := read_message(record, self._settings), Event)
        ]
        stored = await self._store.read([event.post_id for event in events], keys.POST)
        await self.refresh()
        for event in events:
            state, version = stored.get(event.post_id), version_of(event)
            is_known = state and not is_older(load_standing(state).version, version)
            subjects = subjects_of(event.post_id, event.author_id, event.targets)
            if not is_known and not self.erasures.cover(subjects, 0):
                _report_loss()
                return

    async def _read_erasures(self) -> None:
        topic = self._settings.erasures_topic
        async for record in read_topic(self._settings, topic, dict(self._read_up_to)):
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):  # Not one of ours.
                erasure = msgspec.json.decode(record.value or b"", type=Erasure)
                self.erasures.add((record.key or b"").decode(), erasure)
            self._read_up_to[record.partition] = record.offset + 1


def _report_loss() -> None:
    REDIS_LOSSES.inc()
    log.error(
        "Redis has lost its data, or some of it: those flags cannot be looked up or retracted",
        fix="upstander rebuild",
    )
