"""The private hooks of aiokafka that the worker's consumer overrides."""

import asyncio
import gc

from aiokafka import ConsumerRecord
from aiokafka.consumer.fetcher import PartitionRecords

from upstander.connections.reading import open_consumer
from upstander.settings.groups import KafkaSettings
from upstander.stream.consumer import BareConsumer


def test_records_come_bare_whole_and_in_order_and_leave_no_garbage(deployment):
    deployment.send(*({"text": str(number)} for number in range(50)), partition=0)
    settings = KafkaSettings(brokers=deployment.kafka.address)

    async def read():
        found = []
        async with open_consumer(settings, "read", BareConsumer) as consumer:
            consumer.subscribe([deployment.posts])
            while len(found) < 50:
                for records in (await consumer.getmany(timeout_ms=100, max_records=7)).values():
                    found += records
        return found

    gc.collect()
    gc.disable()
    try:
        records = asyncio.run(read())
        assert not [each for each in gc.get_objects() if type(each) is PartitionRecords]
    finally:
        gc.enable()
    assert [record.offset for record in records] == list(range(50))
    assert not any(isinstance(record, ConsumerRecord) for record in records)
