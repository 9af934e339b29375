"""Parses the record batches of a fetch response, in bounded memory.

A small batch goes to aiokafka's compiled parser. A batch that is large once decompressed, or
that aiokafka cannot parse, is read from a stream, one record at a time.
https://kafka.apache.org/documentation/#recordbatch describes the format.
"""

import gzip
import io
import itertools
import struct
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any, NamedTuple

import lz4.frame
from aiokafka.codec import snappy_decode
from aiokafka.record.default_records import DefaultRecordBatch
from aiokafka.record.memory_records import MemoryRecords

from upstander.types import Fault, RawRecord, Record

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_PREFIX = struct.Struct(">qiib")  # The base offset, the length, the leader's epoch, the version.
_HEADER = struct.Struct(">qiibIhiqqqhii")
_BYTES_BEFORE_LENGTH_ENDS = 12
_CURRENT_VERSION = 2
_CODEC_BITS, _LOG_APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20

_SMALL_BATCH_BYTES = 2 * 2**20
_SMALL_RECORD_BYTES = 16 * 2**10  # A larger one could be made of headers, which take more memory.
_HEADER_COST_BYTES = 100  # What a header takes in memory, however short it is.
_SKIP_BYTES = 2**20

_DECOMPRESSORS: dict[int, Callable[[IO[bytes]], Any]] = {
    0: lambda stream: stream,
    1: gzip.open,
    2: lambda stream: io.BytesIO(snappy_decode(stream.read())),  # It compresses 21 times at most.
    3: lz4.frame.open,
    4: zstd.open,
}
_CORRUPT = Fault("corrupt", "its record batch is damaged on the broker", is_omitted=True)
_BAD_HEADER = Fault("bad_header", "the name of a header is not UTF-8")


class _Header(NamedTuple):
    base_offset: int
    length: int
    leader_epoch: int
    version: int
    checksum: int
    attributes: int
    last_offset_delta: int
    base_timestamp: int
    max_timestamp: int
    producer_id: int
    producer_epoch: int
    base_sequence: int
    record_count: int

    @property
    def next_offset(self) -> int:
        return self.base_offset + self.last_offset_delta + 1


class Part(NamedTuple):
    """Some records of one batch. There are none if the batch holds nothing for consumers."""

    records: Sequence[RawRecord]
    size_bytes: int
    next_offset: int
    fault: Fault | None = None


def parse(
    data: bytes, aborted: Iterable[tuple[int, int]], end_offset: int, max_bytes: int
) -> Iterator[Part]:
    """Yields the committed records of one partition's part of a response.

    `aborted` has the producer id and the first offset of each aborted transaction, and the
    partition ends at `end_offset`. A record over `max_bytes` comes with a fault, and no content.
    """
    upcoming = sorted(aborted, key=lambda transaction: -transaction[1])
    aborting: set[int] = set()
    batches = itertools.pairwise(itertools.chain(_batches(data), [b""]))
    for batch, following in batches:
        if _PREFIX.unpack_from(batch)[-1] < _CURRENT_VERSION:
            records = list(MemoryRecords(batch).next_batch())
            yield Part(records, len(batch), records[-1].offset + 1)
            continue
        header = _Header._make(_HEADER.unpack_from(batch))
        while upcoming and upcoming[-1][1] <= header.base_offset:
            aborting.add(upcoming.pop()[0])
        if not DefaultRecordBatch(batch).validate_crc():
            if not following and not data.startswith(batch):
                return  # The next fetch starts with it, and shows where the batch after it starts.
            # Its own header may be the damaged part.
            limit = _PREFIX.unpack_from(following)[0] if following else end_offset
            next_offset = min(max(header.next_offset, header.base_offset + 1), limit)
            yield from _corrupt(header, header.base_offset, next_offset)
        elif header.attributes & _CONTROL:  # It ends a transaction. Compaction may have emptied it.
            aborting.discard(header.producer_id)
            yield Part((), 0, header.next_offset)
        elif header.attributes & _TRANSACTIONAL and header.producer_id in aborting:
            yield Part((), 0, header.next_offset)
        else:
            yield from _parse_batch(header, batch, max_bytes)


def has_whole_batch(data: bytes) -> bool:
    return next(_batches(data), None) is not None


def _batches(data: bytes) -> Iterator[bytes]:
    """Yields each complete batch. A truncated last batch is left for the next fetch."""
    start = 0
    while start + _PREFIX.size <= len(data):
        end = start + _BYTES_BEFORE_LENGTH_ENDS + _PREFIX.unpack_from(data, start)[1]
        if not start + _PREFIX.size < end <= len(data):
            return
        yield data[start:end]
        start = end


def _parse_batch(header: _Header, batch: bytes, max_bytes: int) -> Iterator[Part]:
    next_offset = header.base_offset
    try:
        small = _parse_small(header, batch)
        if small:
            yield small
            return
        for parsed in _parse_stream(header, _decompress(header, batch), max_bytes):
            next_offset = parsed.next_offset
            yield parsed
    except Exception:  # The decompressors' errors share no base class.
        yield from _corrupt(header, next_offset, header.next_offset)
    yield Part((), 0, header.next_offset)


def _corrupt(header: _Header, first_offset: int, next_offset: int) -> Iterator[Part]:
    for offset in range(first_offset, next_offset):
        yield Part([Record("", 0, offset, header.max_timestamp)], 0, offset + 1, _CORRUPT)


def _decompress(header: _Header, batch: bytes) -> IO[bytes]:
    stream = io.BytesIO(batch)
    stream.seek(_HEADER.size)
    opened: IO[bytes] = _DECOMPRESSORS[header.attributes & _CODEC_BITS](stream)
    return opened


def _parse_small(header: _Header, batch: bytes) -> Part | None:
    """Returns None if the batch or its records are large, or if a header's name is not UTF-8."""
    if header.attributes & _CODEC_BITS:
        body = _decompress(header, batch).read(_SMALL_BATCH_BYTES)
        length = _HEADER.size - _BYTES_BEFORE_LENGTH_ENDS + len(body)
        plain = header._replace(length=length, attributes=header.attributes & ~_CODEC_BITS)
        batch = _HEADER.pack(*plain) + body
    if len(batch) > min(_SMALL_BATCH_BYTES, _SMALL_RECORD_BYTES * (header.record_count + 1)):
        return None
    try:
        return Part(list(DefaultRecordBatch(batch)), len(batch), header.next_offset)
    except UnicodeDecodeError:
        return None


def _parse_stream(header: _Header, stream: IO[bytes], max_bytes: int) -> Iterator[Part]:
    for _ in range(header.record_count):
        size = _read_varint(stream)
        content = io.BytesIO(stream.read(min(size, max_bytes)))
        for unread in range(size - max_bytes, 0, -_SKIP_BYTES):
            stream.read(min(unread, _SKIP_BYTES))
        content.read(1)  # The record's attributes, which Kafka does not use.
        timestamp = header.base_timestamp + _read_varint(content)
        if header.attributes & _LOG_APPEND_TIME:
            timestamp = header.max_timestamp
        record = Record("", 0, header.base_offset + _read_varint(content), timestamp)
        fault = _read_content(content, record, size, max_bytes)
        cost = size + _HEADER_COST_BYTES * len(record.headers)
        yield Part([record], min(cost, max_bytes), record.offset + 1, fault)


def _read_content(content: IO[bytes], record: Record, size: int, max_bytes: int) -> Fault | None:
    """Fills in the record's key, value and headers, unless they would take too much memory."""
    if size > max_bytes:
        return Fault("too_large", f"{size:,} bytes, past max_record_bytes", is_omitted=True)
    key, value, header_count = _read_bytes(content), _read_bytes(content), _read_varint(content)
    if header_count * _HEADER_COST_BYTES > max_bytes:
        return Fault("too_large", f"{header_count:,} headers", is_omitted=True)
    headers, fault = [], None
    for _ in range(header_count):
        raw_name = _read_bytes(content) or b""
        name = raw_name.decode(errors="backslashreplace")
        if name.encode() != raw_name:
            fault = _BAD_HEADER
        headers.append((name, _read_bytes(content)))
    record.key, record.value, record.headers = key, value, headers
    return fault


def _read_bytes(stream: IO[bytes]) -> bytes | None:
    size = _read_varint(stream)
    return None if size < 0 else stream.read(size)


def _read_varint(stream: IO[bytes]) -> int:
    """Reads a zigzag integer, with seven bits in each byte."""
    value = shift = 0
    while True:
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return (value >> 1) ^ -(value & 1)
