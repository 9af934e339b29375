"""Runs a command's coroutine. Kafka and Faust are imported late, so that `score` starts fast."""

import asyncio
import logging
import signal
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar

from upstander.types import LogFormat

T = TypeVar("T")

_INTERRUPTED = 130


def run_async(
    work: Coroutine[Any, Any, T],
    *,
    endless: bool = False,
    log_format: LogFormat = "console",
    log_level: int = logging.WARNING,
) -> T:
    """Runs a coroutine, and returns its result.

    SIGINT, SIGTERM and SIGHUP cancel it. The process then exits with status 130, or with 0 if the
    work is `endless`.
    """
    import uvloop

    from upstander.monitoring.logs import configure_logging

    async def cancel_on_signals() -> T:
        task = asyncio.ensure_future(work)
        numbers = [signal.SIGINT, signal.SIGTERM]
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Not under nohup.
            numbers.append(signal.SIGHUP)
        for number in numbers:
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await task

    configure_logging(log_format, log_level)
    try:
        return uvloop.run(cancel_on_signals())
    except asyncio.CancelledError:
        sys.exit(0 if endless else _INTERRUPTED)
