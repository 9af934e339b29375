"""Reads labelled texts from a user's rows."""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from upstander.decoding.fields import make_post
from upstander.files.rows import BadRow, Row
from upstander.types import Fault

YES, NO = "1", "0"

YES_OR_NO = {
    **dict.fromkeys([YES, "true", "t", "yes", "y", "sí", "si", "verdadero"], YES),
    **dict.fromkeys([NO, "false", "f", "no", "n", "falso"], NO),
}
_MISSING = frozenset({"", "-", "?", "na", "n/a", "#n/a", "nan", "null"})


class Example(NamedTuple):
    text: str
    label: str
    line: int = 0


def read_examples(rows: Iterable[Row], reject: Callable[[BadRow], None]) -> list[Example]:
    """Rows without a text or a label go to `reject`. Each label comes out spelt one way."""
    examples = []
    for row in rows:
        post, label = make_post(row.fields), row.fields.get("label")
        if isinstance(post, Fault):
            reject(BadRow(row.line, post.detail))
        elif not post.text.strip():
            reject(BadRow(row.line, "the text is empty"))
        elif label is None or label_key(str(label)) in _MISSING:
            reject(BadRow(row.line, "there is no label"))
        elif isinstance(label, list | dict):
            reject(BadRow(row.line, "the label is not a single value"))
        else:
            examples.append(Example(post.text, _tidy(str(label)), row.line))
    spelling = _spellings(example.label for example in examples)
    return [example._replace(label=spelling[example.label.casefold()]) for example in examples]


def label_key(label: str) -> str:
    """The same for two spellings of one label."""
    return _tidy(label).casefold()


@functools.lru_cache(256)
def _tidy(label: str) -> str:
    """A whole number is written as an integer, however a spreadsheet wrote it."""
    with contextlib.suppress(ValueError):
        if (number := float(label.replace(",", "."))).is_integer():
            return str(int(number))
    return " ".join(label.split())


def _spellings(labels: Iterable[str]) -> dict[str, str]:
    """By key, the commonest spelling; or 1 and 0, if every label is a way to say yes or no."""
    rarest_first = reversed(Counter(labels).most_common())
    commonest = {label.casefold(): label for label, _ in rarest_first}
    return YES_OR_NO if commonest.keys() <= YES_OR_NO.keys() else commonest
