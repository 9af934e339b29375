"""Labelled texts: read, split and balanced."""
