"""Retries with back-off for as long as an outage lasts."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import stamina

from upstander.errors import AccessError, OutageError
from upstander.monitoring.logs import log
from upstander.monitoring.metrics import RETRIES

T = TypeVar("T")


class Retrier:
    """Retries forever, and records the current outages for the health checks."""

    def __init__(self) -> None:
        self.last_failed_at = -math.inf
        self._causes: dict[asyncio.Task[Any] | None, str] = {}
        stamina.instrumentation.set_on_retry_hooks([])  # We log and count retries ourselves.

    @property
    def cause(self) -> str | None:
        """The cause of a current outage, or None."""
        return next(iter(self._causes.values()), None)

    async def __call__(self, attempt: Callable[[], Awaitable[T]], *, starting: bool = False) -> T:
        """Calls `attempt` until no outage stops it, and returns its result.

        With `starting`, an AccessError is raised at once, because it means that a setting is wrong.
        """

        def should_retry(error: BaseException) -> bool:
            if not isinstance(error, OutageError) or (starting and isinstance(error, AccessError)):
                return False
            self.report(error)
            return True

        try:
            return await attempt()  # Spares the usual case the cost of setting up retries.
        except OutageError as error:
            if not should_retry(error):
                raise
        async for retry in stamina.retry_context(
            on=should_retry,
            attempts=None,
            timeout=None,
            wait_initial=0.2,
            wait_max=5,
            wait_jitter=0.2,
        ):
            _honour_cancellation()
            with retry:
                result = await attempt()
        self.recovered()
        return result

    def report(self, outage: OutageError) -> None:
        """Records that the current task has met an outage."""
        RETRIES.inc()
        self.last_failed_at = time.monotonic()
        self._causes[asyncio.current_task()] = str(outage)
        log.warning("outage; retrying", cause=str(outage))

    def recovered(self) -> None:
        """Records that the current task's outage is over, if it had one."""
        if self._causes.pop(asyncio.current_task(), None):
            log.info("recovered")


def _honour_cancellation() -> None:
    """Raises if the task was cancelled.

    A client can swallow a cancellation when its connection fails, and SIGTERM would then be lost.
    """
    task = asyncio.current_task()
    if task and task.cancelling():
        raise asyncio.CancelledError
