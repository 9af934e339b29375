"""Tries dead letters again, with the present settings and model."""

from collections import Counter
from collections.abc import Sequence

from aiokafka import TopicPartition

from upstander.kafka.dead_letters import dated_headers, has_expired, original_of
from upstander.kafka.producer import Message
from upstander.kafka.reading import open_reader, read_to_end
from upstander.kafka.topics import require_topics
from upstander.scoring.moderator import Moderator
from upstander.settings.groups import Settings
from upstander.state.opening import Sinks, open_sinks
from upstander.stream.fetched import Fetched
from upstander.stream.pipeline import Pipeline
from upstander.types import Record


async def replay(settings: Settings, moderator: Moderator) -> Counter[str]:
    """Moderates each letter in the place of its record; the posts topic is never written to.

    What still fails becomes a new dead letter, for the next replay. Returns the outcomes' counts.
    """
    topic = settings.dead_letter_topic
    await require_topics(settings, settings.all_topics)
    async with (
        open_sinks(settings) as sinks,
        open_reader(settings, [topic], f"{settings.group}-replay") as consumer,
    ):
        await sinks.watch.refresh()
        pipeline = Pipeline(settings, moderator, sinks)
        async for letters in read_to_end(consumer):
            await pipeline.handle(await _originals(settings, sinks, letters, pipeline.tally.totals))
            last = letters[-1]
            await consumer.commit({TopicPartition(topic, last.partition): last.offset + 1})
    return pipeline.tally.totals


async def _originals(
    settings: Settings, sinks: Sinks, letters: Sequence[Record], totals: Counter[str]
) -> Fetched:
    originals, put_back = [], []
    for letter in letters:
        found = original_of(letter)
        if has_expired(letter):
            totals["expired"] += 1
        elif found is None or found.record.topic not in settings.posts_topics:
            put_back.append(Message(letter.topic, letter.key, letter.value, dated_headers(letter)))
            totals["from_another_topic"] += 1
        elif not found.is_omitted:
            originals.append(found.record)
        elif record := await _fetch(settings, found.record):
            originals.append(record)
        else:
            totals["expired"] += 1
    await sinks.producer.publish(put_back)
    return Fetched.of(originals)


async def _fetch(settings: Settings, pointer: Record) -> Record | None:
    """The record that was too large for its letter, if its topic still has it."""
    async with open_reader(settings, [pointer.topic]) as consumer:
        partition = TopicPartition(pointer.topic, pointer.partition)
        consumer.assign([partition])
        consumer.seek(partition, pointer.offset)
        first = await anext(read_to_end(consumer), None)
    return first[0] if first and first[0].offset == pointer.offset else None
