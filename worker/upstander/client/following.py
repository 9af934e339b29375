"""Follows the flags and incidents topics."""

import asyncio
import contextlib
from collections import OrderedDict
from collections.abc import AsyncGenerator, AsyncIterator

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from upstander.connections.reading import open_consumer, open_reader, read_to_end
from upstander.connections.topics import require_topics
from upstander.records import Erased, Event, Incident, Record
from upstander.settings.groups import KafkaSettings
from upstander.sinks.history import read_message, version_of
from upstander.standing import Version, is_older

Message = Event | Incident | Erased

_REMEMBERED = 100_000
_CHUNK_RECORDS = 500
_COMMIT_TIMEOUT_S = 5


class Repeats:
    """Remembers the latest message of the most recent posts and incidents."""

    def __init__(self) -> None:
        self._latest: OrderedDict[tuple[str, bytes | None], tuple[str, Version | int]] = (
            OrderedDict()
        )

    def is_news(self, message: Message, record: Record) -> bool:
        """False for a repeat, and for an event that a later one has already overtaken."""
        subject = record.topic, record.key
        known_id, known = self._latest.get(subject, (None, 0))
        event_id = "erased" if isinstance(message, Erased) else message.event_id
        version: Version | int = 0
        if isinstance(message, Event):
            version = version_of(message)
            if isinstance(known, Version) and is_older(version, known):
                return False
        elif isinstance(message, Incident):
            version = message.version
            if isinstance(known, int) and version < known:
                return False
        self._latest[subject] = event_id, version
        self._latest.move_to_end(subject)
        if len(self._latest) > _REMEMBERED:
            self._latest.popitem(last=False)
        return event_id != known_id


async def follow(
    settings: KafkaSettings, group: str | None, from_start: bool, stop_at_end: bool
) -> AsyncGenerator[Message]:
    topics = [settings.flags_topic, settings.incidents_topic]
    reset = "earliest" if from_start else "latest"
    await require_topics(settings, topics)
    repeats = Repeats()
    async with (
        open_reader(settings, topics, group, auto_offset_reset=reset)
        if stop_at_end
        else open_consumer(settings, "follow events", group_id=group, auto_offset_reset=reset)
    ) as consumer:
        handled: dict[TopicPartition, int] = {}
        try:
            async for records in (
                read_to_end(consumer) if stop_at_end else _endless(consumer, topics)
            ):
                for record in records:
                    message = read_message(record, settings)
                    if message and repeats.is_news(message, record):
                        yield message
                    handled[TopicPartition(record.topic, record.partition)] = record.offset + 1
                if group:
                    await _commit(consumer, handled)
        finally:
            if group:
                await _commit(consumer, handled)


async def _endless(consumer: AIOKafkaConsumer, topics: list[str]) -> AsyncIterator[list[Record]]:
    consumer.subscribe(topics)
    while True:
        fetched = await consumer.getmany(timeout_ms=1000, max_records=_CHUNK_RECORDS)
        yield [record for records in fetched.values() for record in records]


async def _commit(consumer: AIOKafkaConsumer, handled: dict[TopicPartition, int]) -> None:
    """If it fails, as it does around a rebalance, the messages only come again."""
    if ours := {tp: offset for tp, offset in handled.items() if tp in consumer.assignment()}:
        with contextlib.suppress(errors.CommitFailedError, TimeoutError):
            await asyncio.wait_for(consumer.commit(ours), _COMMIT_TIMEOUT_S)
    handled.clear()
