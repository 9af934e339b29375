"""A copy in Redis of the group's offsets, and of each topic's id.

Kafka forgets a group's offsets when the group has been empty for a week, or when a topic is
deleted. Without this copy, the worker could not notice that unread posts were lost in that time.
"""

from collections.abc import Mapping, Sequence

from upstander.state.database import Database
from upstander.state.transactions import Transaction, Transactions

Partition = tuple[str, int]
"""A topic's id, and the partition's number."""


class Positions:
    """Saves and loads offsets and topic ids in Redis."""

    def __init__(self, database: Database, transactions: Transactions) -> None:
        self._database = database
        self._transactions = transactions

    async def save(self, offsets: Mapping[Partition, int]) -> None:
        transaction = Transaction()
        for partition, offset in offsets.items():
            transaction.put(self._key(partition), str(offset))
        await self._transactions.compare_and_set(transaction)

    async def load(self, partitions: Sequence[Partition]) -> dict[Partition, int]:
        found = await self._database.read(list(map(self._key, partitions)))
        return {
            each: int(found[self._key(each)]) for each in partitions if self._key(each) in found
        }

    async def replaced_topics(self, topic_ids: Mapping[str, str]) -> list[str]:
        """Records each topic's id, and returns the topics whose id has changed."""
        prefix = self._database.keys.topic_id
        known = await self._database.read(list(topic_ids), prefix)
        replaced = []
        for topic, topic_id in topic_ids.items():
            if known.get(topic) != topic_id:
                before = await self._database.set(prefix + topic, topic_id, "GET")
                if before not in (None, topic_id, topic):
                    replaced.append(topic)
        return replaced

    def _key(self, partition: Partition) -> str:
        return f"{self._database.keys.position}{partition[0]}:{partition[1]}"
