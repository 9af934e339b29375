"""Dead letters: a record's own key, value and headers, with headers that say why and from where."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

from upstander.kafka.producer import Message, Producer
from upstander.kafka.topics import DEAD_LETTER_DAYS
from upstander.times import DAY_MS, now_ms
from upstander.types import Fault, Headers, Record

_PREFIX = "upstander."
_FIRST_FAILED = "upstander-first-failed"  # Outside the prefix, so that it is handed on.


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
    record.headers = _theirs(dated_headers(letter))
    try:
        record.topic = facts["topic"].decode()
        record.partition, record.offset = int(facts["partition"]), int(facts["offset"])
        record.timestamp = int(facts["timestamp"])
    except (KeyError, ValueError):
        return None
    return Original(record, "omitted" in facts)


def dated_headers(letter: Record) -> Headers:
    """Its headers, saying when it first failed, so that a copy of it is no younger."""
    if _FIRST_FAILED in dict(letter.headers):
        return letter.headers
    return [*letter.headers, (_FIRST_FAILED, str(letter.timestamp).encode())]


def has_expired(letter: Record) -> bool:
    """Whether it has been replayed before, and would be gone by now if it had not."""
    first_failed = dict(letter.headers).get(_FIRST_FAILED) or b""
    return first_failed.isdigit() and now_ms() - int(first_failed[:20]) > DEAD_LETTER_DAYS * DAY_MS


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
