"""A batch of records, as the worker takes it from Kafka."""

import bisect
from collections.abc import Iterable
from typing import Self

from msgspec.structs import replace

from upstander.types import Chunk, RawRecord, Record, Source


class RecordBatch:
    """Records in the order in which they were fetched. A record's index here is its place."""

    def __init__(self, topic_ids: dict[str, str] | None = None) -> None:
        self.topic_ids = topic_ids or {}
        """Kafka's id of each topic, which changes if the topic is deleted and created again."""
        self.chunks: list[Chunk] = []
        self.records: list[RawRecord] = []
        self.size_bytes = 0
        self._first_places: list[int] = []

    @classmethod
    def of(cls, records: Iterable[Record], topic_ids: dict[str, str]) -> Self:
        batch = cls(topic_ids)
        for each in records:
            batch.add(Chunk(each.topic, each.partition, [each], len(each.value or b""), each.fault))
        return batch

    def __len__(self) -> int:
        return len(self.records)

    def add(self, chunk: Chunk) -> None:
        self._first_places.append(len(self.records))
        self.chunks.append(chunk)
        self.records += chunk.records
        self.size_bytes += chunk.size_bytes

    def source(self, place: int) -> Source:
        chunk = self.chunks[bisect.bisect(self._first_places, place) - 1]
        return Source(chunk.topic, chunk.partition, self.records[place].offset)

    def record(self, place: int) -> Record:
        number = bisect.bisect(self._first_places, place) - 1
        return self.chunks[number].record(place - self._first_places[number])

    def split(self, count: int) -> tuple[Self, Self]:
        """Returns the first `count` records as one batch, and the rest as another."""
        head, rest = type(self)(self.topic_ids), type(self)(self.topic_ids)
        for chunk, first_place in zip(self.chunks, self._first_places, strict=True):
            cut = max(count - first_place, 0)
            for batch, records in ((head, chunk.records[:cut]), (rest, chunk.records[cut:])):
                if records:
                    batch.add(replace(chunk, records=records))
        return head, rest
