"""Keeps a teacher's outputs on disk, so that a build that was stopped loses little work."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from upstander.model.batching import Floats
from upstander.monitoring.progress import Say
from upstander_training.distillation.files import save_arrays
from upstander_training.distillation.policy import digest

_TEXTS_IN_A_FILE = 8_192


def cached(
    folder: Path, texts: Sequence[str], compute: Callable[[list[str]], Floats], say: Say
) -> Floats:
    """Returns the output for each text, and computes only those that the folder lacks."""
    outputs: dict[str, Floats] = {}
    for path in folder.glob("*.npz"):
        with np.load(path) as saved:
            digests, values = saved.values()
        outputs |= zip(digests.tolist(), values, strict=True)
    missing = [text for text in dict.fromkeys(texts) if digest(text) not in outputs]
    for start in range(0, len(missing), _TEXTS_IN_A_FILE):
        part = missing[start : start + _TEXTS_IN_A_FILE]
        digests, values = list(map(digest, part)), compute(part)
        save_arrays(folder / f"{digest(''.join(digests))}.npz", digests, values)
        outputs |= zip(digests, values, strict=True)
        say(f"{folder.parent.name}: {folder.name} of {start + len(part):,} of {len(missing):,}")
    return np.array([outputs[digest(text)] for text in texts], np.float32)
