"""Loads a model bundle and runs it, turning texts into label probabilities."""
