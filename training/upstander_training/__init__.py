"""Trains models in TensorFlow. The worker never imports this package."""
