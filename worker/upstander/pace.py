"""Sizes batches by how fast they are done: one model takes 3 µs a post, and another 100 ms."""

import contextlib
import time
from collections.abc import Callable, Iterator

MOST = 20_000
"""A batch that is larger still is no cheaper."""

_BATCH_S = 2  # Well within the time that a handover, a shutdown or /livez waits for a batch.
_FEWEST = 16
_GROWTH = 8


class Pace:
    def __init__(self, most: int = MOST, clock: Callable[[], float] = time.perf_counter) -> None:
        self._most, self._clock = most, clock
        self.batch_size = min(_FEWEST, most)

    @contextlib.contextmanager
    def timing(self, count: int) -> Iterator[None]:
        """Around the work on a batch. A small one says little about a large one."""
        started = self._clock()
        yield
        if count:
            in_time = int(count * _BATCH_S / max(self._clock() - started, 1e-9))
            tried = max(self.batch_size, _GROWTH * count)
            self.batch_size = min(max(in_time, _FEWEST), tried, self._most)
