"""One batch, from records to acknowledged writes."""

import asyncio
from collections.abc import Sequence

from upstander.decode import Decoder, Layout, Outcome
from upstander.events import EventWriter
from upstander.mapping import POST_FIELDS
from upstander.moderator import Moderator, Verdicts
from upstander.records import Fault, Post, Record, Source
from upstander.settings.groups import Settings
from upstander.sinks.dead_letters import set_aside
from upstander.sinks.ledger import Judged, Ledger
from upstander.sinks.opening import Sinks
from upstander.standing import Sighting, leaves_a_trace
from upstander.stream.tally import Tally
from upstander.times import believable, now_ms

_CRASHED = Fault("model_error", "the model failed on this post alone")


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
        self._decoders = decoders_for(settings)
        self._moderator = moderator
        self._sinks = sinks
        writer = EventWriter(moderator.model, settings.include_text, settings.targets_from_mentions)
        self.ledger = Ledger(sinks, writer)
        self.tally = Tally({topic: decoder.layout for topic, decoder in self._decoders.items()})

    async def handle(self, records: Sequence[Record]) -> None:
        """Returns once each record is a recorded verdict, a counted skip or a dead letter."""
        outcomes, judged, verdicts = await asyncio.to_thread(self._judge, records)
        pairs = zip(records, outcomes, strict=True)
        if faults := [(record, outcome) for record, outcome in pairs if type(outcome) is Fault]:
            sinks = self._sinks
            await sinks.retry(
                lambda: set_aside(sinks.producer, sinks.settings.dead_letter_topic, faults)
            )
        await self.ledger.record(judged)
        self.tally.add(records, outcomes, verdicts)

    def _judge(self, records: Sequence[Record]) -> tuple[list[Outcome], Judged, Verdicts]:
        decoders = self._decoders
        outcomes = [decoders[record.topic].decode(record) for record in records]
        while True:
            places = [place for place, each in enumerate(outcomes) if isinstance(each, Post)]
            posts: list[Post] = [outcomes[place] for place in places]  # type: ignore[misc]
            verdicts = self._moderator.judge([post.text for post in posts])
            if not verdicts.failed:
                break
            for index in verdicts.failed:
                outcomes[places[index]] = _CRASHED
        sources = [records[place] for place in places]
        ids = [
            decoders[record.topic].id_of(post, record)
            for post, record in zip(posts, sources, strict=True)
        ]
        notable = {ids[index] for index in verdicts.reported()}
        notable.update(ids[index] for index, post in enumerate(posts) if leaves_a_trace(post))

        def sighting(index: int) -> Sighting:
            record = sources[index]
            source = Source(record.topic, record.partition, record.offset)
            timestamp_ms = believable(record.timestamp) or now_ms()
            return Sighting(ids[index], posts[index], verdicts[index], source, timestamp_ms)

        return outcomes, Judged(ids, notable, sighting), verdicts
