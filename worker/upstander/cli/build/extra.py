"""Guards the imports that need the `train` extra."""

import contextlib
from collections.abc import Iterator

from upstander.errors import MissingExtraError


@contextlib.contextmanager
def train_extra() -> Iterator[None]:
    """Turns a missing module into an error that names the extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError("train", error) from error
