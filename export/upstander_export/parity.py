"""Checks a converted network against its original."""

import numpy as np

from upstander.errors import UpstanderError
from upstander.model import batching
from upstander.model.classifier import Network
from upstander.model.words import UNKNOWN

TOLERANCE = 1e-4

_BATCH_SIZES = (1, 2, 7, 64)


def check_parity(original: Network, converted: Network, tokens: int, max_tokens: int) -> float:
    """The largest gap over many lengths and batch sizes. Raises if it is past the tolerance.

    The original always sees rows padded to the full length, and the conversion sees them as the
    worker pads them, so a network whose scores move with padding fails too.
    """
    random = np.random.default_rng(0)
    worst = 0.0
    for longest in sorted({min(n, max_tokens) for n in (1, 2, 3, 4, 5, 6, 17, 50, max_tokens)}):
        for batch_size in _BATCH_SIZES:
            lengths = [longest, *random.integers(1, longest + 1, batch_size - 1)]
            ids = batching.pad([random.integers(UNKNOWN, tokens, n).tolist() for n in lengths])
            expected = original(np.pad(ids, ((0, 0), (0, max_tokens - longest))))
            gap = float(np.abs(converted(ids) - expected).max())
            if not gap <= TOLERANCE:
                raise UpstanderError(
                    f"ONNX differs from Keras by {gap:.1e} on {batch_size} texts of up to "
                    f"{longest} tokens, and the limit is {TOLERANCE:.0e}; no bundle was written"
                )
            worst = max(worst, gap)
    return worst
