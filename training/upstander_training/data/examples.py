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
    """Returns the examples, with one spelling for each label. Bad rows go to `reject`."""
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
            examples.append(Example(post.text, _normalize_label(str(label)), row.line))
    spelling = _spellings(example.label for example in examples)
    return [example._replace(label=spelling[example.label.casefold()]) for example in examples]


def label_key(label: str) -> str:
    """Returns a key that is the same for all spellings of one label."""
    return _normalize_label(label).casefold()


@functools.lru_cache(256)
def _normalize_label(label: str) -> str:
    """Collapses white space, and writes a whole number such as `1.0` as an integer."""
    with contextlib.suppress(ValueError):
        number = float(label.replace(",", "."))
        if number.is_integer():
            return str(int(number))
    return " ".join(label.split())


def _spellings(labels: Iterable[str]) -> dict[str, str]:
    """Maps each label to its commonest spelling, or to 1 and 0 if all labels mean yes or no."""
    rarest_first = reversed(Counter(labels).most_common())
    commonest = {label.casefold(): label for label, _ in rarest_first}
    return YES_OR_NO if commonest.keys() <= YES_OR_NO.keys() else commonest
