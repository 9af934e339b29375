"""Asks a broker what we may do, without doing it.

A broker checks rights before anything else, so a request about a partition or a group member that
cannot exist is answered either "not authorized" or "unknown", and changes nothing.
"""

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection
from aiokafka.protocol.fetch import FetchRequest
from aiokafka.protocol.group import HeartbeatRequest
from aiokafka.protocol.produce import ProduceRequest

from upstander.kafka.connection import connection, kafka_errors
from upstander.settings.groups import KafkaSettings

_NO_PARTITION = 2**31 - 1
_DENIALS = (errors.TopicAuthorizationFailedError, errors.GroupAuthorizationFailedError)


async def worker_rights(settings: KafkaSettings, group: str) -> dict[str, bool]:
    """Each right that the worker needs, in Kafka's words, and whether we have it."""
    reads = [*settings.posts_topics, settings.flags_topic, settings.erasures_topic]
    writes = [settings.flags_topic, settings.incidents_topic, settings.dead_letter_topic]
    async with connection(settings) as broker:
        with kafka_errors("check rights"):
            heartbeat = await broker.send(HeartbeatRequest(group, -1, "upstander-check"))
            codes = {f"Read on group {group}": heartbeat.error_code}
            codes |= {f"Read on topic {topic}": await _fetch(broker, topic) for topic in reads}
            codes |= {f"Write on topic {topic}": await _produce(broker, topic) for topic in writes}
    return {right: errors.for_code(code) not in _DENIALS for right, code in codes.items()}


async def _fetch(broker: AIOKafkaConnection, topic: str) -> int:
    answer = await broker.send(FetchRequest(0, 0, 1, 0, [(topic, [(_NO_PARTITION, 0, 1)])]))
    return int(answer.topics[0][1][0][1])


async def _produce(broker: AIOKafkaConnection, topic: str) -> int:
    answer = await broker.send(ProduceRequest(None, 1, 1000, [(topic, [(_NO_PARTITION, b"")])]))
    return int(answer.topics[0][1][0][1])
