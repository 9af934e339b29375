"""Times a scoring function in process. It imports nothing, so a peer's Python can run it too."""

import time

_LARGEST_BATCH = 4096
_SECONDS = 4


def posts_per_s(score, texts):
    """Batches double while they take under a second, as a worker's grow under a backlog."""
    size = 32
    while size < _LARGEST_BATCH and _seconds(score, texts[:size]) < 1:
        size *= 2
    done, spent = 0, 0.0
    while spent < _SECONDS:
        start = done % (len(texts) - size)
        spent += _seconds(score, texts[start : start + size])
        done += size
    return done / spent


def _seconds(score, texts):
    started = time.perf_counter()
    score(texts)
    return time.perf_counter() - started
