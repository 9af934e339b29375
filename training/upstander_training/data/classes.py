"""The classes in a labelled file, and which of them are abuse."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from upstander.errors import UpstanderError
from upstander_training.data.examples import NO, YES, YES_OR_NO, Example, label_key

_PLAIN_OUTPUT = "bullying"
_MOST_CLASSES = 50
_LONGEST_LABEL = 60


class Classes(NamedTuple):
    names: tuple[str, ...]
    """Harmless classes come before abusive ones, and common classes before rare ones."""
    abusive: tuple[str, ...]

    @classmethod
    def of(cls, examples: Sequence[Example], abusive: Sequence[str] = ()) -> Self:
        """Finds the classes. Unless the labels are 1 and 0, `abusive` must say which are abuse."""
        counts = _count(examples)
        found = _list_labels(counts, examples)
        if not abusive and not counts.keys() <= {YES, NO}:
            raise UpstanderError(
                f"the labels are {found}: name those that are abuse, as in --abusive A,B"
            )
        if counts.keys() <= {YES, NO}:
            abusive = [YES_OR_NO.get(label_key(name), name) for name in abusive]
        by_key = {label_key(name): name for name in counts}
        unknown = [name for name in abusive if label_key(name) not in by_key]
        if unknown:
            raise UpstanderError(f"no text is labelled `{unknown[0]}`; the labels are {found}")
        chosen = {by_key[label_key(name)] for name in abusive} or counts.keys() & {YES}
        if not 0 < len(chosen) < len(counts):
            raise UpstanderError(
                f"both abusive and harmless texts are needed; the labels are {found}"
            )
        names = sorted(counts, key=lambda name: (name in chosen, -counts[name], name))
        return cls(tuple(names), tuple(names[-len(chosen) :]))

    @property
    def are_binary(self) -> bool:
        return len(self.names) == 2

    def outputs(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Returns a model's labels, and the abusive ones. For two classes it has one output."""
        if not self.are_binary:
            return self.names, self.abusive
        only = (_PLAIN_OUTPUT,) if self.abusive == (YES,) else self.abusive
        return only, only

    def mark_abusive_outputs(self) -> NDArray[np.bool_]:
        return np.isin(*self.outputs())

    def indexes(self, examples: Sequence[Example]) -> NDArray[np.intp]:
        return np.array([self.names.index(example.label) for example in examples], np.intp)

    def mark_abusive(self, examples: Sequence[Example]) -> NDArray[np.bool_]:
        return np.array([example.label in self.abusive for example in examples], np.bool_)


def _list_labels(counts: Counter[str], examples: Sequence[Example]) -> str:
    """Lists the labels. One that occurs once is probably a typo, so its line is given."""
    lines = {example.label: example.line for example in examples}
    return ", ".join(
        f"{name} ({count:,})" if count > 1 else f"{name} (only on line {lines[name]})"
        for name, count in counts.most_common()
    )


def _count(examples: Sequence[Example]) -> Counter[str]:
    """Counts the labels. It refuses a column of free text, which a message must not quote."""
    counts = Counter(example.label for example in examples)
    if not counts:
        raise UpstanderError("the file holds no labelled text")
    if len(counts) > _MOST_CLASSES:
        raise UpstanderError(
            f"there are {len(counts):,} different labels, and at most {_MOST_CLASSES} classes "
            "are supported: is --label-column right?"
        )
    for example in examples:
        if len(example.label) > _LONGEST_LABEL or not example.label.isprintable():
            raise UpstanderError(
                f"the label on line {example.line} is not a short name: is --label-column right?"
            )
    return counts
