"""Imports TensorFlow without its start-up messages."""

import functools
import importlib
import os

_STDERR = 2


@functools.cache
def import_tensorflow() -> None:
    """Its C++ code logs before it reads any setting, so stderr is closed to it for that time.

    To see the messages, set TF_CPP_MIN_LOG_LEVEL to 0.
    """
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "0":
        importlib.import_module("tensorflow")
        return
    with open(os.devnull, "wb") as null, open(os.dup(_STDERR), "wb") as stderr:  # noqa: PTH123
        os.dup2(null.fileno(), _STDERR)
        try:
            importlib.import_module("tensorflow")
        finally:
            os.dup2(stderr.fileno(), _STDERR)
