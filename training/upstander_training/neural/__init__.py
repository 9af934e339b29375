"""Keras networks, composed from parts. Padding never changes what they give."""
