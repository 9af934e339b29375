"""Notices a Redis that was emptied, or that went back to a snapshot."""

from upstander.erasures import Erasures, subjects_of
from upstander.records import Event
from upstander.standing import Standing, Version, is_older
from upstander.telemetry import REDIS_LOSSES, log


class ChangeCount:
    """Follows Redis's count of changes, which only rises unless Redis forgets."""

    def __init__(self) -> None:
        self.highest = 0

    def note(self, count: int, at_least: int) -> None:
        """`at_least` is `highest` from before the request, as others may have overtaken it."""
        if count < at_least:
            report_loss()
            self.highest = 0
        self.highest = max(self.highest, count)


def is_forgotten(
    event: Event, version: Version, known: Standing | None, erasures: Erasures
) -> bool:
    """Redis is written before Kafka, so it must know a published event, or a later record."""
    if erasures.cover(subjects_of(event.post_id, event.author_id, event.targets), written_ms=0):
        return False
    if known is None:
        return True
    return known.version.timestamp_ms <= version.timestamp_ms and is_older(known.version, version)


def report_loss() -> None:
    REDIS_LOSSES.inc()
    log.error(
        "Redis has lost its data, or some of it: those flags cannot be looked up or retracted",
        fix="upstander rebuild",
    )
