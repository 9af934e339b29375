"""Guards the imports that need the `train` extra."""

import contextlib
import os
from collections.abc import Iterator

from upstander.errors import MissingExtraError


@contextlib.contextmanager
def train_extra() -> Iterator[None]:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError("train", error) from error
