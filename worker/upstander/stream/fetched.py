"""A batch of records. Most are never asked where they lie, so that is kept beside them."""

from collections.abc import Iterable, Sequence
from typing import Self

from msgspec import Struct

from upstander.types import BareRecord, Headers, Record, Source

Partition = tuple[str, int]


class _Placed(Struct, gc=False):
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers


class Fetched:
    def __init__(self) -> None:
        self.bare: list[BareRecord] = []
        self.stretches: list[tuple[str, Sequence[BareRecord]]] = []
        """The same records in the same order, in parts that each name their topic."""
        self.size_bytes = 0
        self._partitions: list[Partition] = []

    @classmethod
    def of(cls, records: Iterable[Record]) -> Self:
        fetched = cls()
        for record in records:
            fetched.add((record.topic, record.partition), [record])
        return fetched

    def __len__(self) -> int:
        return len(self.bare)

    def add(self, partition: Partition, records: Sequence[BareRecord]) -> None:
        self.bare += records
        self.size_bytes += sum([len(record.value or b"") for record in records])
        self._partitions += [partition] * len(records)
        self.stretches.append((partition[0], records))

    def source(self, place: int) -> Source:
        return Source(*self._partitions[place], self.bare[place].offset)

    def record(self, place: int) -> Record:
        bare = self.bare[place]
        topic, number = self._partitions[place]
        return _Placed(
            topic, number, bare.offset, bare.timestamp, bare.key, bare.value, bare.headers
        )
