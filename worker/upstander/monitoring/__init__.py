"""Logs, metrics and progress lines. None of them holds a post's text or a credential."""
