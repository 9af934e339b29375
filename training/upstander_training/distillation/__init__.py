"""Builds the shipped model by distillation: two teachers score the data, and a student learns
it."""
