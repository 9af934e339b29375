"""A batch, skimmed and scored. That needs only the CPU, and so runs off the event loop."""

from collections.abc import Mapping, Sequence

from upstander.decoding.fast_path import Skimmed, Skimmer
from upstander.monitoring.metrics import timed
from upstander.rules.revisions import Sighting, leaves_a_trace
from upstander.scoring.moderator import Moderator
from upstander.stream.fetched import Fetched
from upstander.times import believable, now_ms
from upstander.types import Fault, Post, Record

_CRASHED = Fault("model_error", "the model failed on this post alone")


class JudgedBatch:
    """A place counts among the records, and an index among the posts and their verdicts."""

    def __init__(
        self, records: Fetched, skimmers: Mapping[str, Skimmer], moderator: Moderator
    ) -> None:
        self.records, self._skimmers = records, skimmers
        skimmed = Skimmed()
        with timed("decode"):
            for topic, stretch in records.stretches:
                skimmers[topic].skim(stretch, skimmed)
        with timed("score"):
            self.verdicts = moderator.score_batch(skimmed.texts)
        self.others = skimmed.others
        self._places: Sequence[int] = range(len(records))
        if self.others:
            self._places = [place for place in self._places if place not in self.others]
        self.post_ids = self._name(skimmed.ids)
        self._texts, self._revised = skimmed.texts, skimmed.revised
        for index in self.verdicts.failed:
            self.others[self._places[index]] = _CRASHED
            self.post_ids[index] = ""  # No post has this id, so it clears no flag.
            self._revised.pop(index, None)
        traced = [index for index, post in self._revised.items() if leaves_a_trace(post)]
        self.deletes = [index for index, post in self._revised.items() if post.deleted]
        self.notable = {self.post_ids[index] for index in self.verdicts.reported() + traced}

    def sightings(self, indexes: Sequence[int]) -> list[Sighting]:
        sightings, now = [], now_ms()
        for index, verdict in zip(indexes, self.verdicts.pick(indexes), strict=True):
            place = self._places[index]
            source, record = self.records.source(place), self.records.bare[place]
            skimmer = self._skimmers[source.topic]
            post = self._revised.get(index) or skimmer.whole_post(record, Post(self._texts[index]))
            timestamp_ms = believable(record.timestamp) or now
            sightings.append(Sighting(self.post_ids[index], post, verdict, source, timestamp_ms))
        return sightings

    def faults(self) -> list[tuple[Record, Fault]]:
        return [
            (self.records.record(place), outcome)
            for place, outcome in sorted(self.others.items())
            if isinstance(outcome, Fault)
        ]

    def _name(self, ids: list[str | int | None]) -> list[str]:
        if None not in ids and not any(each.decoder.id_prefix for each in self._skimmers.values()):
            return list(map(str, ids))
        sources = map(self.records.source, self._places)
        return [
            self._skimmers[source.topic].decoder.post_id(own, source)
            for own, source in zip(ids, sources, strict=True)
        ]
