"""Reads a pipe in a thread, so that a command can work on what has arrived while it waits."""

import queue
import threading
from collections.abc import Iterator
from typing import TypeVar

T = TypeVar("T")

_PAUSE_S = 0.05
_READ_AHEAD = 256


def with_pauses(items: Iterator[T]) -> Iterator[T | None]:
    """Yields the items, and also None each time that the next item is slow to arrive."""
    arrivals: queue.Queue[T | Exception] = queue.Queue(_READ_AHEAD)

    def pump() -> None:
        try:
            while True:
                arrivals.put(next(items))
        except Exception as ending:
            arrivals.put(ending)

    threading.Thread(target=pump, daemon=True).start()
    while True:
        try:
            arrival = arrivals.get(timeout=_PAUSE_S)
        except queue.Empty:
            yield None
            continue
        if isinstance(arrival, StopIteration):
            return
        if isinstance(arrival, Exception):
            raise arrival
        yield arrival
