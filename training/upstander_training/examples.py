"""Labelled texts: read from a user's rows, and split without leaks."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sklearn.model_selection import train_test_split

from upstander.errors import UpstanderError
from upstander.fields import make_post
from upstander.files.rows import BadRow, Row
from upstander.records import Fault

_LABELS = {
    **dict.fromkeys(["1", "1.0", "1,0", "1.00", "true", "yes"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "0.00", "false", "no"], False),
}
_FEWEST_PER_CLASS = 5


class Example(NamedTuple):
    stems: list[str]
    abusive: bool


def read_labelled(rows: Iterable[Row], reject: Callable[[BadRow], None]) -> list[tuple[str, bool]]:
    """Each row's text and label. Rows without both go to `reject`."""
    labelled = []
    for row in rows:
        post, label = make_post(row.fields), row.fields.get("label")
        if isinstance(post, Fault):
            reject(BadRow(row.line, post.detail))
        elif label in (None, ""):
            reject(BadRow(row.line, "there is no label"))
        elif (abusive := _LABELS.get(str(label).strip().lower())) is None:
            reject(BadRow(row.line, "the label is not 1 or 0, true or false, yes or no"))
        else:
            labelled.append((post.text, abusive))
    return labelled


def distinct(examples: Iterable[Example]) -> list[Example]:
    """One example for each sequence of stems, with its majority label; ties are dropped."""
    votes: dict[tuple[str, ...], int] = {}
    for stems, abusive in examples:
        if key := tuple(stems):
            votes[key] = votes.get(key, 0) + (1 if abusive else -1)
    return [Example(list(stems), lead > 0) for stems, lead in votes.items() if lead]


def split(examples: list[Example], share: float, seed: int) -> tuple[list[Example], list[Example]]:
    """Training and validation examples, each with both classes in the same proportion."""
    labels = [example.abusive for example in examples]
    abusive, clean = labels.count(True), labels.count(False)
    if min(abusive, clean) < _FEWEST_PER_CLASS:
        raise UpstanderError(
            f"training needs at least {_FEWEST_PER_CLASS} distinct texts labelled 1 (abusive) and "
            f"as many labelled 0; this file has {abusive} and {clean}"
        )
    training: list[Example] = []
    validation: list[Example] = []
    for label in (False, True):
        members = [example for example in examples if example.abusive == label]
        kept, held_out = train_test_split(members, test_size=share, random_state=seed)
        training += kept
        validation += held_out
    return training, validation
