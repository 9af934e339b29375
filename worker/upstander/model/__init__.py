"""Runs a bundle: text in, label probabilities out."""
