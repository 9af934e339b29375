"""What a build of the shipped model is made from, and how large each of its stages is."""

from pathlib import Path
from typing import NamedTuple


class Plan(NamedTuple):
    data: Path
    work: Path
    english_encoder: str
    english_texts: int
    multilingual_encoder: str
    multilingual_texts: int
    toxic_bert: str
    scored_texts: int | None
    """How many texts the teachers score for the student. None means all of them."""
    epochs: int
