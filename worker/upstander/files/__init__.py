"""Reads the files that users have: JSON Lines, CSV, TSV and plain text, compressed or not."""
