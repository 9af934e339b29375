"""Dead letters: a record's own key, value and headers, with headers that say why and from where."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

from upstander.connections.producer import Message, Producer
from upstander.records import Fault, Headers, Record

_PREFIX = "upstander."


class Original(NamedTuple):
    record: Record
    is_omitted: bool
    """The record was too large for its letter, and only its place is known."""


async def set_aside(producer: Producer, topic: str, faults: Sequence[tuple[Record, Fault]]) -> None:
    """A letter that is too large for the topic is sent without the record, as a pointer to it."""
    refused = await producer.offer([_letter(topic, record, fault) for record, fault in faults])
    pointers = [
        Message(topic, None, b"", [*_ours(letter.headers), (_PREFIX + "omitted", b"true")])
        for letter in refused
    ]
    await producer.publish(pointers)


def original_of(letter: Record) -> Original | None:
    """The record as it first came. None if Upstander did not write this letter."""
    facts = {name.removeprefix(_PREFIX): value or b"" for name, value in _ours(letter.headers)}
    record = copy.copy(letter)
    record.headers = _theirs(letter.headers)
    try:
        record.topic = facts["topic"].decode()
        record.partition, record.offset = int(facts["partition"]), int(facts["offset"])
        record.timestamp = int(facts["timestamp"])
    except (KeyError, ValueError):
        return None
    return Original(record, "omitted" in facts)


def _letter(topic: str, record: Record, fault: Fault) -> Message:
    facts = {
        "reason": fault.reason,
        "detail": fault.detail,
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "timestamp": record.timestamp,
    }
    ours = [(_PREFIX + name, str(value).encode()) for name, value in facts.items()]
    return Message(topic, record.key, record.value, [*_theirs(record.headers), *ours])


def _ours(headers: Headers) -> Headers:
    return [header for header in headers if header[0].startswith(_PREFIX)]


def _theirs(headers: Headers) -> Headers:
    return [header for header in headers if not header[0].startswith(_PREFIX)]
