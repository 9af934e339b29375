"""Notices a Redis that was emptied, or that went back to a snapshot."""

from upstander.monitoring.metrics import REDIS_LOSSES, log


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


def report_loss() -> None:
    REDIS_LOSSES.inc()
    log.error(
        "Redis has lost its data, or some of it: those flags cannot be looked up or retracted",
        fix="upstander rebuild",
    )
