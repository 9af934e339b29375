"""Gathers every source into one corpus, and keeps the posts for measuring out of it."""

import html
import re
import string
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from upstander_training.distillation import normalised_data, policy, public_data, synthetic_data
from upstander_training.distillation.training_example import (
    UNLABELLED,
    TrainingExample,
    TrainingExamples,
)

_EVERYDAY_HELD_OUT_ONE_IN = 6
_LONGEST_CHARS = 400
_COMPARED_CHARS = 200  # The sources cut long posts at different lengths.
_SHORTEST_BARRED_SENTENCE = 20  # Anybody can write the same short one.
_PLACEHOLDERS = [
    (re.compile(r"\[USER\]|\bUSER\b|<user>|@\w+"), "@user"),
    (re.compile(r"\[URL\]|\bURL\b|\bHASHTAG\b|https?://\S+|\[linebreak\]|\|LBR\||\bRT\b"), " "),
]
_IGNORED = re.compile(rf"@user|[\s‘’“”…¿¡{re.escape(string.punctuation)}]")  # noqa: RUF001
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")


class Corpus(NamedTuple):
    training: list[TrainingExample]
    """Each text comes once, and none is a copy, a translation or a sentence of those below."""
    validation: list[TrainingExample]
    held_back: list[TrainingExample]
    """Posts with the policy's label that are kept for measuring."""
    everyday: list[TrainingExample]
    """Ordinary tweets, which set the thresholds."""


def load_corpus(root: Path) -> Corpus:
    codes = policy.read_codes()
    candidates: list[TrainingExample] = []
    held_back, everyday, skipped = {}, [], []
    for example in _read_sources(root):
        digest = policy.digest(example.text)
        code = codes.get(digest)
        if code == policy.SKIPPED:
            skipped.append(_cleaned(replace(example, evidence=None)))
            continue
        labelled = _cleaned(policy.relabel(example, code) if code else example)
        candidates.append(labelled)
        if code and policy.is_held_back(digest):
            held_back[digest] = labelled
        if example.source in synthetic_data.EVERYDAY and _is_drawn(example.text):
            everyday.append(labelled)
    validation = list(map(_cleaned, normalised_data.validation(root)))
    barred = _keys([*validation, *held_back.values(), *everyday, *skipped])
    return Corpus(_distinct(candidates, barred), validation, list(held_back.values()), everyday)


def remove_placeholders(text: str) -> str:
    """Removes the marks that would tell a network which set the text came from."""
    text = html.unescape(text)
    for placeholder, replacement in _PLACEHOLDERS:
        text = placeholder.sub(replacement, text)
    return " ".join(text.split())[:_LONGEST_CHARS]


def _read_sources(root: Path) -> TrainingExamples:
    yield from synthetic_data.written()
    yield from synthetic_data.everyday(root)
    for read in public_data.READERS:
        yield from (replace(example, source=read.__name__) for example in read(root))
    yield from normalised_data.by_language(root)
    yield from normalised_data.genres(root)


def _is_drawn(text: str) -> bool:
    return zlib.crc32(text.encode()) % _EVERYDAY_HELD_OUT_ONE_IN == 0


def _cleaned(example: TrainingExample) -> TrainingExample:
    if example.evidence is not None:  # Evidence is given as offsets, so its text must not change.
        return example
    translation = example.translation and remove_placeholders(example.translation)
    return replace(example, text=remove_placeholders(example.text), translation=translation)


def _key(text: str) -> str:
    """Returns what is left of a cleaned text without its case, punctuation and mentions."""
    return _IGNORED.sub("", text.casefold())[:_COMPARED_CHARS]


def _keys(examples: Iterable[TrainingExample]) -> set[str]:
    """Some sets hold single sentences of the posts of others, so sentences have keys too."""
    texts = [text for each in examples for text in (each.text, each.translation)]
    sentences = (_key(sentence) for text in texts for sentence in _SENTENCE.findall(text))
    return {"", *map(_key, texts), *(k for k in sentences if len(k) >= _SHORTEST_BARRED_SENTENCE)}


def _distinct(examples: Iterable[TrainingExample], barred: set[str]) -> list[TrainingExample]:
    """Of the copies of a text, keeps the one with the policy's label or the narrowest bounds."""
    kept: dict[str, TrainingExample] = {}
    for whole in examples:
        if whole.translation and _key(whole.translation) in barred:
            continue
        if whole.evidence is not None and _key(remove_placeholders(whole.text)) in barred:
            continue
        for example in [whole] if whole.evidence is None else _sentences(whole):
            key = _key(example.text)
            if key not in barred:
                kept[key] = min(kept.get(key, example), example, key=_doubt)
    return list(kept.values())


def _doubt(example: TrainingExample) -> float:
    return 0 if example.code else example.bounds[1] - example.bounds[0]


def _sentences(example: TrainingExample) -> TrainingExamples:
    """Splits a comment whose toxic spans are marked. Whole, such comments teach their topic."""
    marked = set(example.evidence or ())
    for sentence in _SENTENCE.finditer(example.text):
        start, end = sentence.span()
        if evidence := tuple(at - start for at in range(start, end) if at in marked):
            yield replace(example, text=sentence[0][:_LONGEST_CHARS], evidence=evidence)
        else:
            yield replace(
                example, text=remove_placeholders(sentence[0]), bounds=UNLABELLED, evidence=None
            )
