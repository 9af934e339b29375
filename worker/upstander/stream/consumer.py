"""aiokafka's consumer, without the wrapper that it builds around every record.

The wrapper repeats the topic and the partition, and costs more than parsing the post inside it.
Positions, checksums and aborted transactions are still aiokafka's to track. The hooks are private,
hence the narrow version bound in pyproject.toml.
"""

import inspect
from collections.abc import Iterator
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.consumer.fetcher import Fetcher, FetchError, FetchResult, PartitionRecords
from aiokafka.errors import RecordTooLargeError

from upstander.errors import OutageError
from upstander.types import BareRecord


class BareConsumer(AIOKafkaConsumer):  # type: ignore[misc]
    """Its `getmany` gives BareRecords. Subscribe only once it has started."""

    async def start(self) -> None:
        await super().start()
        self._fetcher._fetch_task.cancel()  # Its `close` could swallow our own cancellation.
        self._fetcher: Fetcher = _BareFetcher(
            self._client,
            self._subscription,
            fetch_max_wait_ms=self._fetch_max_wait_ms,
            auto_offset_reset=self._auto_offset_reset,
            isolation_level=self._isolation_level,
        )


class _BareFetcher(Fetcher):  # type: ignore[misc]
    async def _proc_fetch_request(self, assignment: Any, node_id: int, request: Any) -> Any:
        has_news = await super()._proc_fetch_request(assignment, node_id, request)
        for partition, result in list(self._records.items()):
            if isinstance(result, FetchResult) and _is_untouched(result._partition_records):
                self._records[partition] = FetchResult(
                    partition,
                    assignment=result._assignment,
                    partition_records=_BareRecords(result._partition_records),
                    backoff=self._prefetch_backoff,
                )
            elif isinstance(result, FetchError) and isinstance(result._error, RecordTooLargeError):
                state = assignment.state_value(partition)
                state.consumed_to(state.position - 1)  # aiokafka has stepped over the record.
                cut = OutageError(f"Kafka: a broker cut short a record of {partition.topic}")
                self._records[partition] = FetchError(error=cut, backoff=self._prefetch_backoff)
        return has_news


class _BareRecords(PartitionRecords):  # type: ignore[misc]
    def __init__(self, unread: PartitionRecords) -> None:
        super().__init__(
            unread._tp,
            unread._records,
            unread._aborted_transactions,
            unread.next_fetch_offset,
            key_deserializer=None,
            value_deserializer=None,
            check_crcs=unread._check_crcs,
            isolation_level=unread._isolation_level,
        )
        unread._records_iterator.close()  # A reference cycle, which would keep the fetched bytes.

    def __iter__(self) -> Iterator[BareRecord]:
        records: Iterator[BareRecord] = self._records_iterator
        return records

    def _consumer_record(self, tp: TopicPartition, record: BareRecord) -> BareRecord:
        return record


def _is_untouched(records: Any) -> bool:
    """Taking over from a reader that had begun would skip the rest of its record batch."""
    return (
        type(records) is PartitionRecords
        and inspect.getgeneratorstate(records._records_iterator) == inspect.GEN_CREATED
    )
