"""The jobs that an operator runs beside the worker."""
