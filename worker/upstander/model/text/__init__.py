"""Turns text into token ids. Training and serving share this code, so they cannot differ."""
