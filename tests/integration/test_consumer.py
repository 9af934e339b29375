"""The private hooks of aiokafka that the worker's consumer overrides."""

import asyncio
import contextlib
import gc

from aiokafka import ConsumerRecord
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.protocol.fetch import FetchRequest

from upstander.errors import OutageError
from upstander.kafka.reading import open_consumer
from upstander.settings.groups import KafkaSettings
from upstander.stream.consumer import BareConsumer

COUNT = 50


def read_back(deployment, prepare=lambda consumer: None):
    deployment.send(*({"text": str(number)} for number in range(COUNT)), partition=0)

    async def read():
        found, settings = [], KafkaSettings(brokers=deployment.kafka.address)
        async with asyncio.timeout(30), open_consumer(settings, "read", BareConsumer) as consumer:
            prepare(consumer)
            consumer.subscribe([deployment.posts])
            while len(found) < COUNT:
                with contextlib.suppress(OutageError):
                    for records in (await consumer.getmany(timeout_ms=100, max_records=7)).values():
                        found += records
        return found

    return asyncio.run(read())


def test_records_come_bare_and_in_order_and_leave_no_garbage(deployment):
    gc.collect()
    gc.disable()
    try:
        records = read_back(deployment)
        assert not [each for each in gc.get_objects() if type(each) is PartitionRecords]
    finally:
        gc.enable()
    assert [record.offset for record in records] == list(range(COUNT))
    assert not any(isinstance(record, ConsumerRecord) for record in records)


def test_a_record_that_the_broker_cuts_short_is_not_skipped(deployment):
    cut = []

    def cut_the_first_answer(consumer):
        send = consumer._client.send

        async def send_and_cut(node, request, **options):
            answer = await send(node, request, **options)
            if isinstance(request, FetchRequest) and not cut:
                [(_, partitions)] = answer.topics
                cut.extend(each for each in partitions if each[-1])
                partitions[:] = [(*each[:-1], (each[-1] or b"")[:30]) for each in partitions]
            return answer

        consumer._client.send = send_and_cut

    records = read_back(deployment, cut_the_first_answer)
    assert cut
    assert [record.offset for record in records] == list(range(COUNT))
