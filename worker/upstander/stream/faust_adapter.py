"""A Faust transport in which one event is one whole batch of records.

Faust's own transport has these problems:

- It schedules several asyncio steps for every record, which costs far more than reading it.
- `Stream.take` acknowledges records even when the agent raises, and hangs on one it cannot decode.
- `Topic.send` only enqueues, so an offset can be committed for an event that never arrived.
- It reads aborted transactions, and never collects the group's fatal errors.

So `ConsumerLoop` does the fetching and committing, and Faust keeps the life cycle and the agent.
Faust is told of one assignment that never changes: its rebalance hooks are there for tables, which
we do not use, and they drop queued events. This is the only module that overrides Faust's private
hooks, hence the narrow version bound in pyproject.toml.
"""

import asyncio
import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import faust
import mode
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from upstander.decoding.record_batch import RecordBatch
from upstander.stream.consumer_loop import ConsumerLoop


class BatchEvent:
    """A batch as a Faust event.

    The agent calls `done` once every write has been acknowledged, and only then are the offsets
    committed.
    """

    def __init__(self, records: RecordBatch) -> None:
        self.records = records
        self.taken: asyncio.Future[int] = asyncio.Future()

    def done(self, records_taken: int) -> None:
        self.records = RecordBatch()  # Faust holds this event while the next batch fills.
        if not self.taken.cancelled():
            self.taken.set_result(records_taken)


class BatchApp(faust.App):
    """A Faust app with one topic, `batches`, which carries a `BatchEvent` for each batch."""

    def __init__(self, name: str, consumer_loop: ConsumerLoop, topic: str) -> None:
        super().__init__(
            name,
            loop=asyncio.get_running_loop(),
            web_enabled=False,
            topic_disable_leader=True,  # Managed clusters refuse to create Faust's leader topic.
            topic_allow_declare=False,
            stream_wait_empty=False,
            stream_recovery_delay=0,
        )
        self.boot_strategy.enable_kafka_producer = False
        self.consumer_loop = consumer_loop
        self.partition = TP(topic, 0)
        self.batches = self.topic(topic, schema=_Unchanged(), acks=False)
        self.failure: asyncio.Future[None] = self.loop.create_future()
        """Raises the first error of the agent or the consumer loop."""

    @contextlib.contextmanager
    def failing_on_error(self) -> Iterator[None]:
        """Passes an error to `failure`, which stops the worker.

        Otherwise Faust would restart the code that raised, and hide a bug in an endless loop.
        """
        try:
            yield
        except Exception as error:
            if not self.failure.done():
                self.failure.set_exception(error)

    def _new_transport(self) -> driver.Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Does nothing. Only tables need them, and the file system may be read-only."""


class _Unchanged(faust.Schema[Any, Any]):
    def loads_key(self, app: Any, message: Any, **options: Any) -> None:
        return None

    def loads_value(self, app: Any, message: Any, **options: Any) -> Any:
        return message.value


class _Consumer(driver.Consumer):
    app: BatchApp

    def _new_consumer_thread(self) -> Any:
        """Returns an idle service, because the consumer loop runs on the main event loop."""
        return mode.Service(loop=self.loop, beacon=self.beacon)

    async def subscribe(self, topics: Iterable[str]) -> None:
        self.app.on_rebalance_start()
        self.add_future(self.on_partitions_assigned(self.assignment()))

    def assignment(self) -> set[TP]:
        return {self.app.partition}

    async def _drain_messages(self, fetcher: Any) -> None:
        with self.app.failing_on_error():
            await self.app.consumer_loop.run(self._deliver)

    async def _deliver(self, records: RecordBatch) -> int:
        batch: Any = BatchEvent(records)
        tp = self.app.partition
        await self.callback(
            ConsumerMessage(*tp, 0, 0.0, 0, None, None, batch, None, 0, 0, tp, generation_id=0)
        )
        return int(await batch.taken)

    async def force_commit(self, topics: Any = None, start_new_transaction: bool = True) -> bool:
        """Does nothing, because the consumer loop commits."""
        return False

    async def perform_seek(self) -> None:
        """Does nothing, because aiokafka starts each assignment at its committed offset."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Does nothing, because Faust's check for stalls assumes one event for each record."""

    def close(self) -> None:
        """Does nothing, because the consumer loop closes its consumer when it is cancelled."""


class _Transport(driver.Transport):
    Consumer = _Consumer
