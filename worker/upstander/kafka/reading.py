"""Reads topics outside the worker's consumer group."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition

from upstander.kafka.connection import REQUEST_TIMEOUT_MS, client_options, kafka_errors
from upstander.kafka.topics import require_topics
from upstander.settings.groups import KafkaSettings
from upstander.types import Record

_CHUNK_RECORDS = 500
_POLL_MS = 200


@contextlib.asynccontextmanager
async def open_consumer(
    settings: KafkaSettings,
    doing: str,
    kind: type[AIOKafkaConsumer] = AIOKafkaConsumer,
    **options: object,
) -> AsyncIterator[AIOKafkaConsumer]:
    """A started consumer that commits only when told to, and skips aborted transactions."""
    consumer = kind(
        **client_options(settings)
        | {
            "enable_auto_commit": False,
            "auto_offset_reset": "earliest",
            "isolation_level": "read_committed",
            "fetch_max_wait_ms": settings.fetch_wait_ms,
        }
        | options
    )
    try:
        with kafka_errors(doing):
            await consumer.start()
            yield consumer
    finally:
        # Leaving a group is a courtesy, and must not hang on a broker that is down.
        stopping = asyncio.create_task(consumer.stop())
        stopping.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.wait([stopping], timeout=2)


@contextlib.asynccontextmanager
async def open_reader(
    settings: KafkaSettings, topics: Sequence[str], group: str | None = None, **options: Any
) -> AsyncIterator[AIOKafkaConsumer]:
    """A consumer of every partition of the topics. With a group, it starts at its offsets."""
    partitions = await require_topics(settings, topics)
    doing = f"read {', '.join(topics)}"
    async with open_consumer(settings, doing, group_id=group, **options) as consumer:
        consumer.assign([TopicPartition(t, n) for t in topics for n in range(partitions[t])])
        yield consumer


async def read_to_end(consumer: AIOKafkaConsumer) -> AsyncIterator[list[Record]]:
    """The records up to where the partitions end now, in chunks from one partition each."""
    ends: Mapping[TopicPartition, int] = await consumer.end_offsets(list(consumer.assignment()))
    while True:
        async with asyncio.timeout(REQUEST_TIMEOUT_MS / 1000):
            fetched: dict[TopicPartition, list[Record]] = {}
            while not fetched:
                unread = [tp for tp, end in ends.items() if await consumer.position(tp) < end]
                if not unread:
                    return
                consumer.pause(*ends.keys() - set(unread))
                fetched = await consumer.getmany(timeout_ms=_POLL_MS, max_records=_CHUNK_RECORDS)
        for partition, records in fetched.items():
            if wanted := [record for record in records if record.offset < ends[partition]]:
                yield wanted


async def read_forever(consumer: AIOKafkaConsumer) -> AsyncIterator[list[Record]]:
    while True:
        fetched = await consumer.getmany(timeout_ms=1000, max_records=_CHUNK_RECORDS)
        yield [record for records in fetched.values() for record in records]


async def read_topic(
    settings: KafkaSettings, topic: str, offsets: Mapping[int, int] | None = None
) -> AsyncIterator[Record]:
    """From the start of each partition, or from the offsets given, to its present end."""
    async with open_reader(settings, [topic]) as consumer:
        for partition, offset in (offsets or {}).items():
            consumer.seek(TopicPartition(topic, partition), offset)
        async for records in read_to_end(consumer):
            for record in records:
                yield record


async def read_latest(settings: KafkaSettings, topic: str, count: int) -> list[Record]:
    """About `count` records from the ends of the partitions, the newest first."""
    async with open_reader(settings, [topic]) as consumer:
        partitions = list(consumer.assignment())
        starts = await consumer.beginning_offsets(partitions)
        ends = await consumer.end_offsets(partitions)
        share = count // max(sum(ends[each] > starts[each] for each in partitions), 1) + 1
        for partition in partitions:
            consumer.seek(partition, max(starts[partition], ends[partition] - share))
        records = [record async for chunk in read_to_end(consumer) for record in chunk]
    return sorted(records, key=lambda record: (record.timestamp, record.offset), reverse=True)
