"""Dead letters: copies of records that cannot be moderated, with headers that say why."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

from upstander.kafka.producer import Message, Producer
from upstander.kafka.topic_configs import DEAD_LETTER_DAYS
from upstander.times import DAY_MS, now_ms
from upstander.types import Fault, Headers, Record

_PREFIX = "upstander."
_FIRST_FAILED = "upstander-first-failed"  # Without the prefix, so a new letter keeps it.


class Original(NamedTuple):
    """The record that a dead letter was made from."""

    record: Record
    is_omitted: bool
    """Whether the letter holds only the record's position."""


async def publish(producer: Producer, topic: str, faults: Sequence[tuple[Record, Fault]]) -> None:
    """Publishes a letter for each record. One that is too large holds only the position."""
    whole = [_letter(topic, record, fault) for record, fault in faults if not fault.is_omitted]
    omitted = [_letter(topic, record, fault) for record, fault in faults if fault.is_omitted]
    omitted += await producer.try_publish(whole)
    pointers = [
        Message(
            topic, None, b"", [*_without_theirs(letter.headers), (_PREFIX + "omitted", b"true")]
        )
        for letter in omitted
    ]
    await producer.publish(pointers)


def original_of(letter: Record) -> Original | None:
    """Returns a letter's original record, or None if Upstander did not write this letter."""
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
    """Returns the letter's headers, plus the time of its first failure, which sets its expiry."""
    if _FIRST_FAILED in dict(letter.headers):
        return letter.headers
    return [*letter.headers, (_FIRST_FAILED, str(letter.timestamp).encode())]


def has_expired(letter: Record) -> bool:
    """Whether the record first failed longer ago than dead letters are kept."""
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


def _without_theirs(headers: Headers) -> Headers:
    return [*_ours(headers), *(header for header in headers if header[0] == _FIRST_FAILED)]


def _theirs(headers: Headers) -> Headers:
    return [header for header in headers if not header[0].startswith(_PREFIX)]
