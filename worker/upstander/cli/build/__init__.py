"""The commands that build and measure models.

Only they import the training and export packages, and they do so only when they are run.
"""
