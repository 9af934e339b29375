"""Record batches that no client's usual calls will write."""

import asyncio

from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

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
