"""Progress messages for long jobs."""

import time
from collections.abc import Callable

Say = Callable[[str], None]
"""A function that shows the user a message."""

_INTERVAL_S = 5


class Progress:
    """Reports a count every few seconds. A job that ends sooner prints nothing."""

    def __init__(self, say: Say, what: str) -> None:
        self._say, self._what = say, what
        self._said_at = time.monotonic()

    def reach(self, count: int) -> None:
        """Reports the count, if the last report was long enough ago."""
        if time.monotonic() > self._said_at + _INTERVAL_S:
            self._say(f"{count:,} {self._what}")
            self._said_at = time.monotonic()
