"""Counts what became of each record, and says so, loudly when the mapping does not fit."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from upstander.decoding.decoder import Decoder, Outcome
from upstander.decoding.diagnosis import SAMPLE_SIZE, mapping_problems
from upstander.monitoring import metrics as telemetry
from upstander.monitoring.metrics import log
from upstander.stream.fetched import Fetched
from upstander.stream.judging import JudgedBatch
from upstander.types import Fault, Post

_SAMPLED_PER_BATCH = 25
_FEWEST_TO_JUDGE_BY = 10


class Tally:
    def __init__(self, decoders: Mapping[str, Decoder]) -> None:
        self.totals: Counter[str] = Counter()
        """Records by action, or as unreadable, deleted, skipped or dead_letter."""
        self._decoders = decoders
        self._reported: Counter[str] = Counter()
        self._causes: Counter[str] = Counter()
        self._proven: set[str] = set()
        """Topics whose mapping has fitted: a purge or a quiet spell is no reason to doubt it."""
        self._samples: defaultdict[str, list[Outcome]] = defaultdict(list)

    def add(self, batch: JudgedBatch) -> None:
        telemetry.BATCH_SIZE.observe(len(batch.records))
        unscored = batch.deletes + batch.verdicts.failed  # Judged as empty texts, so allowed.
        telemetry.SCORES.observe(np.delete(batch.verdicts.scores, unscored))
        for outcome in batch.others.values():
            if isinstance(outcome, Fault):
                telemetry.DEAD_LETTERS.labels(outcome.reason).inc()
                self.totals["dead_letter"] += 1
                self._causes[outcome.reason] += 1
            else:
                telemetry.SKIPS.labels(outcome.reason).inc()
                self.totals["skipped"] += 1
        actions = batch.verdicts.counts()
        actions.update(deleted=len(batch.deletes), allow=-len(unscored))
        for action, count in (+actions).items():
            telemetry.POSTS.labels(action).inc(count)
            self.totals[action] += count
        self._sample(batch.records)

    def report(self) -> None:
        """Logs what has happened since the last report, if anything has."""
        if news := self.totals - self._reported:
            log.info("records", **news)
        if self._causes:
            log.warning("dead letters", fix="see their headers; upstander replay", **self._causes)
        self._reported, self._causes = self.totals.copy(), Counter()
        for topic, sample in self._samples.items():
            if len(sample) >= (SAMPLE_SIZE if topic in self._proven else _FEWEST_TO_JUDGE_BY):
                problems = mapping_problems(self._decoders[topic].layout, sample)
                if not problems:
                    self._proven.add(topic)
                for problem in problems:
                    telemetry.MAPPING_PROBLEMS.inc()
                    log.error("the mapping does not fit", topic=topic, problem=problem)
                sample.clear()

    def _sample(self, records: Fetched) -> None:
        """A few records from across each batch, with their texts cut to bound the memory."""
        for place in range(0, len(records), len(records) // _SAMPLED_PER_BATCH + 1):
            topic = records.source(place).topic
            if len(self._samples[topic]) >= SAMPLE_SIZE:
                continue
            outcome = self._decoders[topic].decode(records.bare[place])
            if not isinstance(outcome, Post):
                self._samples[topic].append(outcome)
            elif not (outcome.deleted and topic in self._proven):
                self._samples[topic].append(replace(outcome, text=outcome.text[:100]))
