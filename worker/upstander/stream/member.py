"""A replica's membership of the consumer group: fetching batches, and committing them.

One batch is out at a time, and offsets are committed only between batches. So whatever has been
fetched has been finished whenever a commit is made, and no offset needs tracking.
"""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable, Iterable

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition, errors

from upstander.errors import OutageError
from upstander.kafka.connection import kafka_errors
from upstander.kafka.reading import open_consumer
from upstander.monitoring import retrying
from upstander.monitoring.metrics import log
from upstander.settings.groups import Settings
from upstander.stream.batcher import Batcher
from upstander.stream.consumer import BareConsumer
from upstander.stream.fetched import Fetched

Deliver = Callable[[Fetched], Awaitable[None]]

_COMMIT_INTERVAL_S = 1
_COMMIT_TIMEOUT_S = 5
_HANDOVER_TIMEOUT_S = 10


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, settings: Settings, batch_size: Callable[[], int]) -> None:
        self.has_joined = asyncio.Event()
        self.in_hand = Fetched()
        self.turned_at = time.monotonic()
        """When it last looked for records, or was given partitions."""
        self._settings = settings
        self._consumer: AIOKafkaConsumer = None
        self._batcher = Batcher(batch_size, settings.max_wait_ms)
        self._between_batches = asyncio.Event()
        self._between_batches.set()
        self._is_leaving = False
        self._has_finished = asyncio.Event()

    async def run(self, deliver: Deliver) -> None:
        """Delivers batches until cancelled. `deliver` returns once its batch is safe.

        An error can leave records fetched but not delivered. So the consumer is never used after
        one: a new consumer starts from the committed offsets.
        """
        await retrying.forever(lambda: self._consume(deliver))

    async def finish(self) -> None:
        """Lets the batch in hand end, commits, and fetches no more."""
        self._is_leaving = True
        await (self._has_finished if self.has_joined.is_set() else self._between_batches).wait()

    async def backlog(self) -> tuple[int, int]:
        """The records of its partitions that are not done, and how many partitions are paused."""
        if not self.has_joined.is_set():
            return len(self.in_hand), 0
        consumer = self._consumer
        with kafka_errors("measure the lag"):
            ends = await consumer.end_offsets(list(consumer.assignment()))
            unread = [max(end - await consumer.position(each), 0) for each, end in ends.items()]
            return sum(unread) + len(self.in_hand), len(consumer.paused())

    async def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        """A batch that an outage holds up is left to finish late; the next owner repeats it."""
        had_joined = self.has_joined.is_set()
        self.has_joined.clear()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._between_batches.wait(), _HANDOVER_TIMEOUT_S)
            if had_joined:
                await self._commit()

    async def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self.has_joined.set()
        self.turned_at = time.monotonic()
        log.info("assigned", partitions=[f"{topic}:{n}" for topic, n in sorted(assigned)])

    async def _consume(self, deliver: Deliver) -> None:
        settings = self._settings
        async with open_consumer(
            settings,
            f"read {settings.posts_topic} in the group {settings.group}",
            BareConsumer,
            group_id=settings.group,
            session_timeout_ms=settings.session_timeout_ms,
            heartbeat_interval_ms=min(1000, settings.session_timeout_ms // 3),
            rebalance_timeout_ms=_HANDOVER_TIMEOUT_S * 1000 + _COMMIT_TIMEOUT_S * 1000,
            request_timeout_ms=max(settings.session_timeout_ms, 15_000) + 5000,  # Outlasts a join.
            max_poll_interval_ms=settings.max_stall_ms,
        ) as self._consumer:
            self._consumer.subscribe(settings.posts_topics, listener=self)
            try:
                await self._deliver_batches(deliver)
            finally:
                self.has_joined.clear()
                self._consumer.unsubscribe()  # Forgets its positions, so none can be committed.
                self.in_hand = Fetched()
                self._between_batches.set()

    async def _deliver_batches(self, deliver: Deliver) -> None:
        committed_at = 0.0
        while not self._is_leaving:
            self.turned_at = time.monotonic()
            if batch := await self._batcher.begin(self._consumer):
                self._between_batches.clear()
                self.in_hand = batch
                await self._batcher.fill(self._consumer, batch, may_fetch=self.has_joined.is_set)
                await deliver(batch)
                self.in_hand = Fetched()
                self._between_batches.set()
            if self.has_joined.is_set() and time.monotonic() > committed_at + _COMMIT_INTERVAL_S:
                await self._commit()
                committed_at = time.monotonic()
        if self.has_joined.is_set():
            await self._commit()
        self._has_finished.set()
        await asyncio.Future()  # Stays in the group until cancelled.

    async def _commit(self) -> None:
        """A failure costs only repeats, and the next commit makes up for it."""
        if not self._between_batches.is_set():
            return
        try:
            with kafka_errors("commit"), contextlib.suppress(errors.CommitFailedError):
                async with asyncio.timeout(_COMMIT_TIMEOUT_S):
                    await self._consumer.commit()
        except OutageError as error:
            retrying.report(error)
