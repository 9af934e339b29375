"""The marker key: if it is gone, Redis lost its data; if it changed, there was an erasure.

Every change expects the marker that it was planned under, so none can slip past an erasure.
"""

import msgspec

from upstander.connections.reading import has_records, read_topic
from upstander.erasures import Erasure, Erasures
from upstander.settings.groups import KafkaSettings
from upstander.sinks import keys
from upstander.sinks.store import Store
from upstander.telemetry import REDIS_LOSSES, log


class MarkerWatch:
    def __init__(self, store: Store, settings: KafkaSettings) -> None:
        self.erasures = Erasures()
        self.marker: str | None = None
        """The latest that was seen. `erasures` is complete while Redis still holds it."""
        self._store = store
        self._settings = settings
        self._read_up_to: dict[int, int] = {}

    async def refresh(self, expect_loss: bool = False) -> None:
        while not (found := await self._store.read([keys.MARKER])):
            if not expect_loss and await has_records(self._settings, self._settings.flags_topic):
                REDIS_LOSSES.inc()
                log.error(
                    "Redis has lost its data: earlier flags cannot be looked up or retracted",
                    fix="upstander rebuild",
                )
            await self._store.renew_marker(only_if_missing=True)
        if found[keys.MARKER] != self.marker:
            await self._read_erasures()
            self.marker = found[keys.MARKER]

    async def _read_erasures(self) -> None:
        topic = self._settings.erasures_topic
        async for record in read_topic(self._settings, topic, dict(self._read_up_to)):
            if record.key and record.value:
                self.erasures.add(
                    record.key.decode(), msgspec.json.decode(record.value, type=Erasure)
                )
            self._read_up_to[record.partition] = record.offset + 1
