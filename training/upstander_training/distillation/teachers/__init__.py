"""The large models whose scores the shipped model learns from."""

from upstander_training.quiet_tensorflow import import_tensorflow

import_tensorflow()
