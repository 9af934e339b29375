"""Sizes batches by the model's measured speed: one model takes 3 µs a text, and another 100 ms."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence

from upstander.types import MAX_BATCH_TEXTS

_BATCH_S = 2  # Well within the time that a handover, a shutdown or /livez waits for a batch.
_FEWEST_TEXTS = 16
_GROWTH = 8


class BatchSizer:
    """Keeps `batch_size` at the number of texts that the model scores in about two seconds."""

    def __init__(self, clock: Callable[[], float] = time.perf_counter) -> None:
        self._clock = clock
        self._texts_scored = 0
        self.batch_size = _FEWEST_TEXTS

    @contextlib.contextmanager
    def timing(self, texts: Sequence[str]) -> Iterator[None]:
        """Times the scoring of these texts, and updates the batch size.

        The size grows in steps, since the time of a small batch says little about a large one.
        """
        started = self._clock()
        yield
        took_s, count = max(self._clock() - started, 1e-9), len(texts) - texts.count("")
        self._texts_scored += count  # Where most records are skipped, no one batch has many texts.
        proven = max(count * _GROWTH, self._texts_scored)
        affordable = min(int(count * _BATCH_S / took_s), proven, MAX_BATCH_TEXTS)
        self.batch_size = max(affordable, _FEWEST_TEXTS if took_s > _BATCH_S else self.batch_size)
