"""Reads, splits and balances labelled texts."""
