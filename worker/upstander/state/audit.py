"""Compares Redis with the flags topic, to find a loss from before this replica started."""

from upstander.kafka.history import read_message, version_of
from upstander.kafka.reading import read_latest
from upstander.rules.erasures import Erasures, subjects_in
from upstander.rules.revisions import Standing, is_older
from upstander.state import keys
from upstander.state.codecs import load_standing
from upstander.state.losses import report_loss
from upstander.state.opening import Sinks
from upstander.times import now_ms
from upstander.types import Event

_EVENTS_COMPARED = 20


async def compare_with_redis(sinks: Sinks) -> None:
    settings, recent_ms = sinks.settings, now_ms() - sinks.store.keep_ms // 2
    records = await read_latest(settings, settings.flags_topic, _EVENTS_COMPARED)
    messages = [
        read_message(record, settings) for record in records if record.timestamp > recent_ms
    ]
    events = [message for message in messages if isinstance(message, Event)]
    stored = await sinks.store.read([event.post_id for event in events], keys.POST)
    known = {post_id: load_standing(state) for post_id, state in stored.items()}
    await sinks.watch.refresh()
    erasures = sinks.watch.erasures
    if any(_is_forgotten(event, known.get(event.post_id), erasures) for event in events):
        report_loss()


def _is_forgotten(event: Event, known: Standing | None, erasures: Erasures) -> bool:
    """Redis is written before Kafka, so it must know a published event, or a later record."""
    if erasures.cover(subjects_in(event), at_ms=0):  # Erased at any time.
        return False
    if known is None:
        return True
    version = version_of(event)
    return known.version.timestamp_ms <= version.timestamp_ms and is_older(known.version, version)
