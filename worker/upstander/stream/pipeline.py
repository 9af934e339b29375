"""One batch, from records to acknowledged writes."""

import asyncio

from upstander.decoding.decoder import Decoder, Layout
from upstander.decoding.fast_path import Skimmer
from upstander.decoding.mapping import POST_FIELDS
from upstander.kafka.dead_letters import set_aside
from upstander.monitoring.metrics import timed
from upstander.rules.events import EventWriter
from upstander.scoring.moderator import Moderator
from upstander.settings.groups import Settings
from upstander.state.ledger import Ledger, Sightings
from upstander.state.opening import Sinks
from upstander.stream.fetched import Fetched
from upstander.stream.judging import JudgedBatch
from upstander.stream.tally import Tally


def decoders_for(settings: Settings) -> dict[str, Decoder]:
    """With several topics, each id starts with its topic's name, so that no two collide."""
    decoders = {}
    for topic in settings.posts_topics:
        own = settings.mapping_for(topic)
        paths = {name: path for name in POST_FIELDS if (path := getattr(own, f"{name}_field"))}
        layout = Layout(own.value_format, paths, own.filter, own.deleted_when)
        prefix = f"{topic}:" if len(settings.posts_topics) > 1 else ""
        decoders[topic] = Decoder(layout, own.max_record_bytes, prefix)
    return decoders


class Pipeline:
    def __init__(self, settings: Settings, moderator: Moderator, sinks: Sinks) -> None:
        decoders = decoders_for(settings)
        self._skimmers = {topic: Skimmer(decoder) for topic, decoder in decoders.items()}
        self._moderator = moderator
        self._sinks = sinks
        writer = EventWriter(moderator.model, settings.include_text, settings.targets_from_mentions)
        self.ledger = Ledger(sinks, writer)
        self.tally = Tally(decoders)

    async def handle(self, records: Fetched) -> None:
        """Returns once each record is a recorded verdict, a counted skip or a dead letter."""
        batch = await asyncio.to_thread(JudgedBatch, records, self._skimmers, self._moderator)
        with timed("write"):
            if faults := batch.faults():
                producer, topic = self._sinks.producer, self._sinks.settings.dead_letter_topic
                await self._sinks.retry(lambda: set_aside(producer, topic, faults))
            await self.ledger.record(Sightings(batch.post_ids, batch.notable, batch.sightings))
        self.tally.add(batch)
