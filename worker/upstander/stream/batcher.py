"""Gathers fetched records into batches, by count, bytes and time."""

import asyncio
import math
import random
import time
from collections.abc import Callable

from aiokafka import AIOKafkaConsumer, TopicPartition, errors

from upstander.errors import OutageError
from upstander.monitoring.metrics import log
from upstander.stream.fetched import Fetched
from upstander.types import BareRecord

Found = dict[TopicPartition, list[BareRecord]]

_IDLE_POLL_MS = 500
_LINGER_STEP_S = 0.005
_MAX_BATCH_BYTES = 4 * 2**20
# Records are decompressed as they are taken, so taking a few at a time bounds a batch's bytes.
_RECORDS_AT_A_TIME = 128
_NO_PARTITION = TopicPartition("", 0)
# Brokers accept header names that are not UTF-8, and aiokafka cannot read past one.
_UNPARSABLE = (errors.CorruptRecordException, UnicodeDecodeError)


class Batcher:
    def __init__(self, max_size: Callable[[], int], max_wait_ms: float) -> None:
        self._max_size = max_size
        self._max_wait_s = max_wait_ms / 1000
        self._closed_at = 0.0
        self._is_wary = False

    async def begin(self, consumer: AIOKafkaConsumer) -> Fetched:
        """A batch with its first record, or an empty one after a short wait."""
        batch = Fetched()
        await self._take(consumer, batch, 1, _IDLE_POLL_MS)
        return batch

    async def fill(
        self, consumer: AIOKafkaConsumer, batch: Fetched, may_fetch: Callable[[], bool]
    ) -> None:
        """Adds what is already here, and what comes before the deadline, while there is room.

        The deadline counts from the batch before, so a post after a quiet spell does not wait.
        `may_fetch` is false during a rebalance, which a fetch would wait for, and it for us.
        """
        while (room := self._room(batch)) > 0 and may_fetch():
            if await self._take(consumer, batch, room, timeout_ms=0):
                continue
            if (left := self._closed_at + self._max_wait_s - time.monotonic()) <= 0:
                break
            await asyncio.sleep(min(left, _LINGER_STEP_S))
        self._closed_at = time.monotonic()

    def _room(self, batch: Fetched) -> int:
        """How many records to take next."""
        size = batch.size_bytes
        likely_to_fit = math.ceil((_MAX_BATCH_BYTES - size) * len(batch) / max(size, 1))
        return min(self._max_size() - len(batch), likely_to_fit, _RECORDS_AT_A_TIME)

    async def _take(
        self, consumer: AIOKafkaConsumer, batch: Fetched, most: int, timeout_ms: int
    ) -> bool:
        """Whether there was anything."""
        try:
            if self._is_wary:
                found = await _take_warily(consumer, most, timeout_ms)
            else:
                found = await consumer.getmany(timeout_ms=timeout_ms, max_records=most)
        except _UNPARSABLE as error:
            self._is_wary = True
            raise OutageError("Kafka: a record cannot be parsed; finding its partition") from error
        for partition, records in found.items():
            batch.add(partition, records)
        return bool(found)


async def _take_warily(consumer: AIOKafkaConsumer, most: int, timeout_ms: int) -> Found:
    """One partition at a time, so that an error names its partition and costs no other."""
    await consumer.getmany(_NO_PARTITION)  # Takes nothing, but waits out a rebalance.
    partitions = list(consumer.assignment() - consumer.paused())
    for partition in random.sample(partitions, len(partitions)):
        try:
            if found := await consumer.getmany(partition, max_records=most):
                return dict(found)
        except _UNPARSABLE:
            consumer.pause(partition)
            log.error(
                "a partition is paused at a record that cannot be parsed",
                partition=f"{partition.topic}:{partition.partition}",
                at_or_after_offset=await consumer.position(partition),
            )
    await asyncio.sleep(min(timeout_ms / 1000, 10 * _LINGER_STEP_S))
    return {}
