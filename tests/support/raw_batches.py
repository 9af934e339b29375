"""Record batches that no client's usual calls will write or show."""

import asyncio

from aiokafka import AIOKafkaProducer
from aiokafka.conn import create_conn
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy
from aiokafka.record.memory_records import MemoryRecords

CODECS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}


class NotUtf8(str):
    def encode(self, *_):
        return b"\xff\xfe"


def builder(codec="none", producer_id=-1):
    """It takes any number of records, of any size. With a producer id, it is transactional."""
    return _DefaultRecordBatchBuilderPy(
        2, CODECS[codec], producer_id >= 0, producer_id, -1, 0, 2**31
    )


def send_as_one_batch(deployment, records, codec="none", partition=0):
    """Each record is a value and its headers."""

    async def send():
        async with AIOKafkaProducer(bootstrap_servers=deployment.kafka.address) as producer:
            batch = producer.create_batch()
            batch._builder = builder(codec)
            for value, headers in records:
                assert batch.append(timestamp=None, key=None, value=value, headers=headers)
            await (await producer.send_batch(batch, deployment.posts, partition=partition))

    asyncio.run(send())


def has_empty_control_batch(deployment, topic):
    """Whether compaction has taken the marker out of a batch that ended a transaction."""

    async def fetch():
        host, port = deployment.kafka.address.split(":")
        broker = await create_conn(host, int(port))
        answer = await broker.send(FetchRequest(0, 0, 2**20, 0, [(topic, [(0, 0, 2**20)])]))
        broker.close()
        return MemoryRecords(answer.topics[0][1][0][-1] or b"")

    batches = iter(asyncio.run(fetch()).next_batch, None)
    return any(batch.is_control_batch and not list(batch) for batch in batches)
