"""The commands that build and measure models.

They are the only way from the worker's package to training and export, and take it lazily.
"""
