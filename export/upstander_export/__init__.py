"""Turns a training run into a bundle that the worker can serve."""

import upstander  # noqa: F401 - Turns off the telemetry of the libraries that are used here.
