"""The CPU that reading a record takes, with aiokafka's own consumer and with our subclass of it."""

import asyncio
import gc
import statistics
import time

from aiokafka import AIOKafkaConsumer, TopicPartition

from tests.benchmarks.rig import rig, send_many
from tests.benchmarks.traffic import as_posts, read_traffic, traffic_parser
from upstander.kafka.aiokafka_adapter import Consumer

_POSTS, _ROUNDS, _BATCH = 500_000, 5, 20_000


async def take_own(consumer):
    found = await consumer.getmany(timeout_ms=100, max_records=_BATCH)
    return sum(map(len, found.values()))


async def take_ours(consumer):
    chunk = await consumer.take(_BATCH, timeout_ms=100)
    return len(chunk.records) if chunk else 0


async def microseconds_a_record(kind, take, deployment):
    options = {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 100}
    async with kind(bootstrap_servers=deployment.kafka.address, **options) as consumer:
        consumer.assign([TopicPartition(deployment.posts, number) for number in range(6)])
        count, began = 0, time.process_time()
        while count < _POSTS:
            count += await take(consumer)
        return (time.process_time() - began) / count * 1e6


def main():
    traffic = read_traffic(traffic_parser(__doc__).parse_args())
    gc.set_threshold(50_000)  # As the worker does.
    readers = {"aiokafka": (AIOKafkaConsumer, take_own), "ours": (Consumer, take_ours)}
    with rig() as new_deployment, new_deployment() as deployment:
        send_many(deployment, as_posts(traffic.texts()), _POSTS)
        rounds = [
            [asyncio.run(microseconds_a_record(*reader, deployment)) for reader in readers.values()]
            for _ in range(_ROUNDS)
        ]
    for name, costs in zip(readers, zip(*rounds, strict=True), strict=True):
        print(f"{name}: {statistics.median(costs):.2f} µs a record")


if __name__ == "__main__":
    main()
