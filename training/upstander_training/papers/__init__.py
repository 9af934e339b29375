"""Measures the recipes on the papers' data sets, and writes docs/papers.md."""
