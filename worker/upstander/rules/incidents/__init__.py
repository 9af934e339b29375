"""The rules for repeat harassment and pile-ons, on event time. Nothing here does I/O."""
