"""Finds Upstander's topics, and creates those that are missing where it may."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import NamedTuple

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.protocol.metadata import MetadataRequest

from upstander.errors import AccessError, OutageError
from upstander.kafka.connection import client_options, connection, kafka_errors
from upstander.monitoring.metrics import log
from upstander.settings.groups import KafkaSettings
from upstander.times import DAY_MS

_REPLICAS = 3
DEAD_LETTER_DAYS = 14
_DEAD_LETTER_BYTES = 32 * 2**20  # Well above the records that they hold, once decompressed.
_COMPACT_WITHIN_DAYS = 7


class Cluster(NamedTuple):
    brokers: list[str]
    partitions: dict[str, int]
    """Of each topic that was asked about and exists."""


async def describe(settings: KafkaSettings, topics: Iterable[str]) -> Cluster:
    """Never creates a topic, even on a broker that creates them on first use."""
    async with connection(settings) as broker:
        with kafka_errors("describe topics (does this listener need SASL?)"):
            found = await broker.send(
                MetadataRequest(list(topics), allow_auto_topic_creation=False)
            )
    for code, name, *_ in found.topics:
        if errors.for_code(code) is errors.TopicAuthorizationFailedError:
            raise AccessError(f"Kafka: no right to use the topic {name}; see docs/connecting.md")
    return Cluster(
        [
            f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            for _, host, port, *_ in found.brokers
        ],
        {name: len(partitions) for code, name, *_, partitions in found.topics if not code},
    )


async def require_topics(settings: KafkaSettings, topics: Sequence[str]) -> dict[str, int]:
    """Each topic's number of partitions."""
    partitions = (await describe(settings, topics)).partitions
    if missing := [topic for topic in topics if topic not in partitions]:
        raise OutageError(
            f"Kafka: there is no topic {missing[0]}: check its *_topic setting, or start the worker"
        )
    return partitions


async def ensure_topics(settings: KafkaSettings, topics: list[str], keep_days: float = 30) -> None:
    """Needs the right to create topics only if one is missing."""
    cluster = await describe(settings, topics)
    for name in topics:
        if name not in cluster.partitions:
            await create_topic(settings, cluster, name, keep_days)
            # A mistyped posts topic would otherwise look like a quiet day.
            report = log.warning if name in settings.posts_topics else log.info
            report("created a topic that was missing", topic=name)
    for _ in range(50):
        if len(cluster.partitions) == len(topics):
            return
        await asyncio.sleep(0.1)
        cluster = await describe(settings, topics)
    raise OutageError("Kafka: the new topics have not appeared yet")


async def topic_config(settings: KafkaSettings, topic: str) -> dict[str, str]:
    """Empty if we may not see it: the worker needs no such right."""
    with contextlib.suppress(OutageError):
        async with _admin(settings, f"describe {topic}") as admin:
            answers = await admin.describe_configs(
                [ConfigResource(ConfigResourceType.TOPIC, topic)]
            )
            return {name: value for name, value, *_ in answers[0].resources[0][-1]}
    return {}


def config_for(settings: KafkaSettings, topic: str, keep_days: float) -> dict[str, str]:
    if topic in (settings.flags_topic, settings.incidents_topic):
        return {
            "cleanup.policy": "compact,delete",
            "retention.ms": str(round(keep_days * DAY_MS)),
            # Consumers that are up to a day behind see every event, not only each post's last.
            "min.compaction.lag.ms": str(DAY_MS),
            "max.compaction.lag.ms": str(_COMPACT_WITHIN_DAYS * DAY_MS),
        }
    if topic == settings.dead_letter_topic:
        return {
            "cleanup.policy": "delete",
            "retention.ms": str(DEAD_LETTER_DAYS * DAY_MS),
            "segment.ms": str(DAY_MS),
            "max.message.bytes": str(_DEAD_LETTER_BYTES),
        }
    return {"cleanup.policy": "compact"} if topic == settings.erasures_topic else {}


async def create_topic(
    settings: KafkaSettings, cluster: Cluster, name: str, keep_days: float, only_try: bool = False
) -> None:
    partitions = 1 if name == settings.erasures_topic else settings.partitions
    replicas = min(_REPLICAS, len(cluster.brokers))
    topic = NewTopic(
        name, partitions, replicas, topic_configs=config_for(settings, name, keep_days)
    )
    async with _admin(settings, f"create the topic {topic.name}") as admin:
        [(_, code, *detail)] = (
            await admin.create_topics([topic], validate_only=only_try)
        ).topic_errors
    error = errors.for_code(code)
    if error not in (errors.NoError, errors.TopicAlreadyExistsError):
        raise (OutageError if error.retriable else AccessError)(
            f"Kafka: the topic {topic.name} is missing, and creating it failed "
            f"({error.__name__}: {' '.join(filter(None, detail))}); see docs/connecting.md"
        )


@contextlib.asynccontextmanager
async def _admin(settings: KafkaSettings, doing: str) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(**client_options(settings))
    try:
        with kafka_errors(doing):
            await admin.start()
            yield admin
    finally:
        await admin.close()
