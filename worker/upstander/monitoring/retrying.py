"""Outages are waited out, with back-off, for as long as they last."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from types import SimpleNamespace
from typing import Protocol, TypeVar

import stamina

from upstander.errors import AccessError, OutageError
from upstander.monitoring.metrics import RETRIES, log

T = TypeVar("T")

LAST_OUTAGE = SimpleNamespace(at=-math.inf)
"""When an attempt last failed: a replica that is waiting out an outage is not stuck."""


class Retry(Protocol):
    async def __call__(self, attempt: Callable[[], Awaitable[T]]) -> T: ...


async def forever(attempt: Callable[[], Awaitable[T]], *, starting: bool = False) -> T:
    """At start, a refusal is a mistake in the settings, and is raised. Later it is an outage."""

    def is_outage(error: BaseException) -> bool:
        return isinstance(error, OutageError) and not (starting and isinstance(error, AccessError))

    try:
        return await attempt()  # Spares the usual case the cost of setting up retries.
    except OutageError as error:
        if not is_outage(error):
            raise
        report(error)
    stamina.instrumentation.set_on_retry_hooks([lambda details: report(details.caused_by)])
    async for retry in stamina.retry_context(
        on=is_outage, attempts=None, timeout=None, wait_initial=0.2, wait_max=5, wait_jitter=0.2
    ):
        _honour_cancellation()
        with retry:
            result = await attempt()
    log.info("recovered")
    return result


def _honour_cancellation() -> None:
    """A client swallows one that comes just as its connection fails, and SIGTERM would be lost."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


async def once(attempt: Callable[[], Awaitable[T]]) -> T:
    """For commands that a person is waiting on."""
    return await attempt()


def report(outage: BaseException) -> None:
    RETRIES.inc()
    LAST_OUTAGE.at = time.monotonic()
    log.warning("outage; retrying", cause=str(outage))
