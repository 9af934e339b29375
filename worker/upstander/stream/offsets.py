"""Detects posts that Kafka dropped before they were read, and posts topics that were replaced."""

from collections.abc import Iterable

from aiokafka import TopicPartition

from upstander.errors import OutageError
from upstander.kafka.aiokafka_adapter import Consumer, Gap
from upstander.monitoring.logs import log
from upstander.monitoring.metrics import LOST_RECORDS, REPLACED_TOPICS
from upstander.state.positions import Partition, Positions


class Offsets:
    """Checks a replica's offsets before each commit, and copies them to Redis after it."""

    def __init__(self, positions: Positions, topic_ids: dict[str, str]) -> None:
        self.topic_ids = topic_ids
        """The id of each posts topic. The consumer's positions are positions in those topics."""
        self._positions = positions
        self._saved: dict[Partition, int] = {}
        self._newly_assigned: set[TopicPartition] = set()

    def assigned(self, partitions: Iterable[TopicPartition]) -> None:
        self._newly_assigned = set(partitions)

    async def check(self, consumer: Consumer) -> None:
        """Looks for lost posts. Call it before a commit, which would overwrite the evidence."""
        await self._restart_replaced_topics(consumer)
        await self._look_for_forgotten_offsets(consumer)

    async def save(self, offsets: dict[TopicPartition, int]) -> None:
        """Copies offsets that were just committed to Redis."""
        by_id = {self._by_id(partition): offset for partition, offset in offsets.items()}
        if by_id != self._saved:
            await self._positions.save(by_id)
            self._saved = by_id

    async def _restart_replaced_topics(self, consumer: Consumer) -> None:
        """Rewinds to the start of any topic that was deleted and created again."""
        current = (await consumer.describe(self.topic_ids)).topic_ids
        for topic, known in self.topic_ids.items():
            if topic not in current:
                raise OutageError(f"Kafka: the topic {topic} is missing")
            # While brokers are upgraded, some give ids and others only names.
            if current[topic] != known and topic not in (known, current[topic]):
                await _restart(consumer, topic)
        self.topic_ids = current

    async def _look_for_forgotten_offsets(self, consumer: Consumer) -> None:
        """Reports lost records where Kafka has forgotten the group's offset, but Redis has it."""
        partitions = list(self._newly_assigned & consumer.assignment())
        saved = await self._positions.load(list(map(self._by_id, partitions)))
        read_before = [each for each in partitions if self._by_id(each) in saved]
        for partition, oldest in (await consumer.beginning_offsets(read_before)).items():
            offset = saved[self._by_id(partition)]
            if offset < oldest and await consumer.committed(partition) is None:
                report_gap(Gap(partition, offset, oldest))
        self._newly_assigned -= set(partitions)

    def _by_id(self, partition: TopicPartition) -> Partition:
        return self.topic_ids[partition.topic], partition.partition


async def _restart(consumer: Consumer, topic: str) -> None:
    partitions = [each for each in consumer.assignment() if each.topic == topic]
    count = sum(offset for each, offset in consumer.positions().items() if each in partitions)
    if partitions:
        await consumer.seek_to_beginning(*partitions)
    log.error(
        "a posts topic was replaced; reading it from its start", topic=topic, rewound_by=count
    )


def report_gap(gap: Gap) -> None:
    name, count = f"{gap.partition.topic}:{gap.partition.partition}", gap.oldest_offset - gap.offset
    if count > 0:
        LOST_RECORDS.inc(count)
        log.error(
            "Kafka dropped records before they were read",
            partition=name,
            count=count,
            first_offset=gap.offset,
            fix="keep the topic's retention above your longest outage",
        )
    else:
        REPLACED_TOPICS.inc()
        log.error(
            "a partition has shrunk; reading it from its start", partition=name, was_at=gap.offset
        )
