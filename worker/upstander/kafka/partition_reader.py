"""Hands out one partition's fetched records in chunks of bounded size."""

import bisect
from collections.abc import Iterator
from operator import attrgetter

from upstander.kafka.log_format import Part
from upstander.types import Chunk, Fault, RawRecord

_CHUNK_BYTES = 256 * 2**10


class PartitionReader:
    def __init__(self, topic: str, partition: int, offset: int, parts: Iterator[Part]) -> None:
        self.next_offset = offset
        """The offset after all that has been returned or skipped."""
        self._topic, self._partition = topic, partition
        self._parts = parts
        self._left_over: Part | None = None

    def read(self, max_records: int) -> Chunk | None:
        """Returns the next records, or None at the end. Faulty ones have chunks of their own."""
        records: list[RawRecord] = []
        size_bytes = 0
        fault: Fault | None = None
        while len(records) < max_records and size_bytes < _CHUNK_BYTES:
            part, self._left_over = self._left_over or next(self._parts, None), None
            if part is None:
                break
            if records and part.fault != fault:
                self._left_over = part
                break
            # A batch is fetched whole, so it may start before the offset that was asked for.
            first = bisect.bisect_left(part.records, self.next_offset, key=attrgetter("offset"))
            end = first + max_records - len(records)
            taken = part.records[first:end]
            records += taken
            size_bytes += part.size_bytes if taken else 0
            fault = part.fault
            if end < len(part.records):
                self._left_over, self.next_offset = part, part.records[end].offset
            else:
                self.next_offset = max(self.next_offset, part.next_offset)
        return Chunk(self._topic, self._partition, records, size_bytes, fault) if records else None
