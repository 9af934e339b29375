"""The part of a batch's work that needs only the CPU, and so runs off the event loop."""

import itertools
import operator
from collections.abc import Mapping, Sequence

from upstander.decode import Decoder
from upstander.moderator import Moderator
from upstander.records import Fault, Post, Record, Skip, Source
from upstander.standing import Sighting, leaves_a_trace
from upstander.telemetry import timed
from upstander.times import believable, now_ms

_CRASHED = Fault("model_error", "the model failed on this post alone")


class JudgedBatch:
    """`post_ids`, `posts` and `verdicts` share their indexes; the other records are in `others`."""

    def __init__(
        self, records: Sequence[Record], decoders: Mapping[str, Decoder], moderator: Moderator
    ) -> None:
        self.records = records
        with timed("decode"):
            self.outcomes = [
                outcome
                for topic, own in itertools.groupby(records, operator.attrgetter("topic"))
                for outcome in decoders[topic].decode_all(own)
            ]
        with timed("score"):
            self._judge(moderator)
        self.post_ids = [
            decoders[record.topic].id_of(post, record)
            for post, record in zip(self.posts, self._sources, strict=True)
        ]
        revised = [
            index
            for index, post in enumerate(self.posts)
            if (post.revision or post.deleted) and leaves_a_trace(post)
        ]
        self.deletes = sum(self.posts[index].deleted for index in revised)
        self.notable = {self.post_ids[index] for index in self.verdicts.reported() + revised}

    def sightings(self, indexes: Sequence[int]) -> list[Sighting]:
        records = map(self._sources.__getitem__, indexes)
        return [
            Sighting(
                self.post_ids[index],
                self.posts[index],
                verdict,
                Source(record.topic, record.partition, record.offset),
                believable(record.timestamp) or now_ms(),
            )
            for index, record, verdict in zip(
                indexes, records, self.verdicts.pick(indexes), strict=True
            )
        ]

    def faults(self) -> list[tuple[Record, Fault]]:
        return [(record, outcome) for record, outcome in self.others if isinstance(outcome, Fault)]

    def _judge(self, moderator: Moderator) -> None:
        self.posts = [outcome for outcome in self.outcomes if isinstance(outcome, Post)]
        self.others: list[tuple[Record, Skip | Fault]] = []
        self._sources = self.records
        if len(self.posts) < len(self.records):
            pairs = list(zip(self.records, self.outcomes, strict=True))
            self.others = [(record, each) for record, each in pairs if not isinstance(each, Post)]
            self._sources = [record for record, each in pairs if isinstance(each, Post)]
        self.verdicts = moderator.judge([post.text for post in self.posts])
        if self.verdicts.failed:
            places = [place for place, each in enumerate(self.outcomes) if isinstance(each, Post)]
            for index in self.verdicts.failed:
                self.outcomes[places[index]] = _CRASHED
            self._judge(moderator)
