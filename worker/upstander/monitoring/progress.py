"""How long work tells the user that it is moving."""

import time
from collections.abc import Callable

Say = Callable[[str], None]

_INTERVAL_S = 5


class Progress:
    """Says a count every few seconds, and so nothing about a short job."""

    def __init__(self, say: Say, what: str) -> None:
        self._say, self._what = say, what
        self._said_at = time.monotonic()

    def reach(self, count: int) -> None:
        if time.monotonic() > self._said_at + _INTERVAL_S:
            self._say(f"{count:,} {self._what}")
            self._said_at = time.monotonic()
