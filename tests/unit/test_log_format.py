"""Our reading of Kafka's record batches, against batches that aiokafka builds."""

import struct
import tracemalloc

import pytest
from aiokafka.record.legacy_records import LegacyRecordBatchBuilder
from aiokafka.record.util import calc_crc32c
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.raw_batches import CODECS, NotUtf8, builder
from upstander.kafka import log_format
from upstander.kafka.partition_reader import PartitionReader

MAX_BYTES = 8 * 2**20
CONTROL = 0x20


def batch(base_offset, values, codec="none", headers=(), producer_id=-1, attributes=0):
    built = builder(codec, producer_id)
    for number, value in enumerate(values):
        built.append(number, 1000 + number, b"key", value, list(headers))
    data = built.build()
    struct.pack_into(">q", data, 0, base_offset)
    if attributes:
        data[22] |= attributes
        struct.pack_into(">I", data, 17, calc_crc32c(bytes(data[21:])))
    return bytes(data)


def chunks(data, offset=0, aborted=(), max_records=1000):
    reader = PartitionReader("t", 0, offset, log_format.parse(data, aborted, 10**6, MAX_BYTES))
    yield from iter(lambda: reader.read(max_records), None)


def read(data, **options):
    """Each record's offset, with its value or the reason for its fault."""
    return [
        (record.offset, chunk.fault.reason if chunk.fault else record.value)
        for chunk in chunks(data, **options)
        for record in chunk.records
    ]


@given(
    st.lists(st.lists(st.none() | st.binary(max_size=200), min_size=1, max_size=9), max_size=5),
    st.sampled_from(list(CODECS)),
    st.integers(0, 20),
    st.integers(1, 12),
    st.booleans(),
)
@settings(max_examples=150)
def test_both_parsers_give_each_record_once(batches, codec, offset, max_records, is_large):
    headers = [("a", b"1"), ("é", None)]
    expected, data = [], b""
    for values in batches:
        values = [*values, bytes(2**21)] if is_large else values
        data += batch(len(expected), values, codec, headers)
        expected += [(1000 + n, b"key", value, headers) for n, value in enumerate(values)]
    found = list(chunks(data + data[:30], offset, max_records=max_records))
    assert all(len(chunk.records) <= max_records for chunk in found)
    records = [record for chunk in found for record in chunk.records]
    assert [record.offset for record in records] == list(range(offset, len(expected)))
    assert [(r.timestamp, r.key, r.value, r.headers) for r in records] == expected[offset:]


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_batch_is_never_decompressed_whole(codec):
    data = batch(0, [bytes(2**20)] * 60 + [bytes(40 * 2**20), b"last"], codec)
    tracemalloc.start()
    sizes = [[len(record.value or b"") for record in chunk.records] for chunk in chunks(data)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sizes == [[2**20]] * 60 + [[0], [4]]
    assert peak < 4 * MAX_BYTES


def test_a_bad_header_name_is_the_fault_of_its_record_alone():
    built = builder("zstd")
    for number in range(3):
        built.append(number, 0, None, b"v" * 99, [(NotUtf8("ab"), b"")] if number == 1 else [])
    assert read(bytes(built.build())) == [(0, b"v" * 99), (1, "bad_header"), (2, b"v" * 99)]


def test_a_damaged_batch_costs_only_its_own_records():
    damaged = batch(1, [b"b", b"c"])[:-3] + b"xxx"
    found = read(batch(0, [b"a"]) + damaged + batch(3, [b"d"]))
    assert found == [(0, b"a"), (1, "corrupt"), (2, "corrupt"), (3, b"d")]


@pytest.mark.parametrize("byte", [22, 24], ids=["the control bit", "the last offset"])
def test_a_damaged_header_is_not_trusted(byte):
    damaged = bytearray(batch(0, [b"a", b"b"]))
    damaged[byte] ^= CONTROL
    assert read(bytes(damaged) + batch(2, [b"c"])) == [(0, "corrupt"), (1, "corrupt"), (2, b"c")]


def test_a_record_that_is_all_headers_is_not_loaded():
    assert read(batch(0, [b"v"], "zstd", headers=[("", None)] * 100_000)) == [(0, "too_large")]


def test_an_aborted_transaction_ends_at_its_marker_even_if_compaction_has_emptied_that():
    data = batch(0, [b"aborted"], producer_id=7) + batch(1, [b"other"], producer_id=8)
    data += batch(2, [], producer_id=7, attributes=CONTROL) + batch(3, [b"kept"], producer_id=7)
    assert read(data, aborted=[(7, 0)]) == [(1, b"other"), (3, b"kept")]


def test_the_message_format_from_before_kafka_0_11_is_read():
    old = LegacyRecordBatchBuilder(magic=1, compression_type=0, batch_size=1000)
    old.append(0, 1000, None, b"old")
    assert read(bytes(old.build()) + batch(1, [b"new"])) == [(0, b"old"), (1, b"new")]
