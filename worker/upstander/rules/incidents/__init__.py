"""Finds repeat harassment and pile-ons among flagged posts, by the posts' own times."""
