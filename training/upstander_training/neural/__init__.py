"""Keras networks, composed from parts. Padding never changes what they give."""

from upstander_training.quiet_tensorflow import import_tensorflow

import_tensorflow()
