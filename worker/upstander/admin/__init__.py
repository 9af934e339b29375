"""Jobs that an operator runs beside the worker: erasing, and rebuilding Redis."""
