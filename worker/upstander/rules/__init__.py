"""The rules for edits, deletes, incidents and erasures. Nothing here does I/O."""
