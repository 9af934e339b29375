"""Connects the parts that write."""

import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from upstander.kafka.producer import Producer, open_producer
from upstander.kafka.topics import ensure_topics
from upstander.monitoring.retrying import Retry, once
from upstander.settings.groups import StoreSettings
from upstander.state.casebook import Casebook
from upstander.state.connection import inspect_server, open_redis
from upstander.state.marker import MarkerWatch
from upstander.state.outbox import Outbox
from upstander.state.store import Store


@dataclass(frozen=True)
class Sinks:
    settings: StoreSettings
    store: Store
    producer: Producer
    outbox: Outbox
    casebook: Casebook
    watch: MarkerWatch
    retry: Retry


@contextlib.asynccontextmanager
async def open_sinks(settings: StoreSettings, retry: Retry = once) -> AsyncIterator[Sinks]:
    """Raises if Kafka or Redis cannot be used now. `retry` governs what happens after that."""
    async with open_redis(settings) as redis:
        await inspect_server(redis)
        await ensure_topics(settings, settings.own_topics, settings.retention_days)
        async with open_producer(settings) as producer:
            store = Store(redis, settings.retention_days)
            outbox = Outbox(store, producer, settings, retry)
            watch = MarkerWatch(store, settings)
            yield Sinks(settings, store, producer, outbox, Casebook(store, settings), watch, retry)
