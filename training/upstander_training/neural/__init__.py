"""Keras networks, composed from parts. Padding never changes their outputs."""

from upstander_training.quiet_tensorflow import import_tensorflow

import_tensorflow()
