"""Reads back what stands on the flags and incidents topics."""

import contextlib
from collections.abc import AsyncIterator
from typing import NamedTuple

import msgspec

from upstander.kafka.reading import read_topic
from upstander.rules.revisions import Version, is_older
from upstander.settings.groups import KafkaSettings
from upstander.state.codecs import load_event, load_incident
from upstander.times import to_ms
from upstander.types import Alert, Erased, Event, Incident, Record


class Published(NamedTuple):
    version: Version
    payload: bytes
    published_ms: int


def read_message(record: Record, settings: KafkaSettings) -> Alert | None:
    """None for a record that Upstander did not write."""
    is_flag = record.topic == settings.flags_topic
    with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
        if record.value is not None:
            return load_event(record.value) if is_flag else load_incident(record.value)
        if record.key:
            return Erased("post" if is_flag else "incident", record.key.decode())
    return None


def version_of(event: Event) -> Version:
    return Version(event.revision, event.deleted, event.source, to_ms(event.received_at))


async def all_events(settings: KafkaSettings) -> AsyncIterator[Event]:
    async for record in read_topic(settings, settings.flags_topic):
        if isinstance(message := read_message(record, settings), Event):
            yield message


async def standing_events(settings: KafkaSettings) -> dict[str, Published]:
    """By post id."""
    standing: dict[str, Published] = {}
    async for record in read_topic(settings, settings.flags_topic):
        message = read_message(record, settings)
        if isinstance(message, Erased):
            standing.pop(message.id, None)
        elif isinstance(message, Event) and record.value:
            version, known = version_of(message), standing.get(message.post_id)
            if not (known and is_older(version, known.version)):
                standing[message.post_id] = Published(version, record.value, record.timestamp)
    return standing


async def standing_incidents(settings: KafkaSettings) -> dict[str, tuple[Incident, int]]:
    """By incident id, each with the time at which it was published."""
    standing: dict[str, tuple[Incident, int]] = {}
    async for record in read_topic(settings, settings.incidents_topic):
        message = read_message(record, settings)
        if isinstance(message, Erased):
            standing.pop(message.id, None)
        elif isinstance(message, Incident):
            known = standing.get(message.incident_id)
            if not (known and message.version < known[0].version):
                standing[message.incident_id] = message, record.timestamp
    return standing
