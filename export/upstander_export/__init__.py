"""Turns a training run into a bundle that the worker can serve."""
