"""Trains and measures models. Only `upstander.cli.build` and the export package import it."""

import upstander  # noqa: F401 - Turns off the telemetry of the libraries that are used here.
