"""Keeps a replica's list of erasures complete.

An erasure replaces the marker key in Redis. A batch's change expects the marker that it was
planned under, so none can slip past an erasure.
"""

import contextlib

import msgspec

from upstander.kafka.reading import read_topic
from upstander.rules.erasures import Erasure, Erasures
from upstander.settings.groups import KafkaSettings
from upstander.state.store import Store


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

    async def _read_erasures(self) -> None:
        topic = self._settings.erasures_topic
        async for record in read_topic(self._settings, topic, dict(self._read_up_to)):
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):  # Not one of ours.
                erasure = msgspec.json.decode(record.value or b"", type=Erasure)
                self.erasures.add((record.key or b"").decode(), erasure)
            self._read_up_to[record.partition] = record.offset + 1
