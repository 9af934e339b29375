"""Splits examples so that neither a text nor a near copy of it falls on both sides."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from upstander.errors import UpstanderError
from upstander.model.text.cleaning import clean, split_words
from upstander_training.data.examples import Example

_FEWEST_PER_CLASS = 3
_RETWEET = ("rt",)


def distinct(examples: Iterable[Example]) -> list[Example]:
    """One example of each text, with its commonest label. A tie drops the text."""
    copies: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        copies[" ".join(clean(example.text).split())].append(example)
    kept = []
    for same in copies.values():
        (label, votes), *others = Counter(example.label for example in same).most_common(2)
        if not others or votes > others[0][1]:
            kept.append(same[0]._replace(label=label))
    return kept


def split(
    examples: Sequence[Example], share: float, seed: int
) -> tuple[list[Example], list[Example]]:
    """The examples to keep and the share to hold out. Each side gets some of every class."""
    kept: list[Example] = []
    held_out: list[Example] = []
    shuffler = random.Random(seed)
    for label, families in sorted(_families_by_label(examples).items()):
        if len(families) < _FEWEST_PER_CLASS:
            raise UpstanderError(
                f"too few texts are labelled `{label}`: a split needs {_FEWEST_PER_CLASS} that "
                f"are not copies of each other, and found {len(families)}"
            )
        shuffler.shuffle(families)
        count = max(1, round(share * len(families)))
        held_out += (example for family in families[:count] for example in family)
        kept += (example for family in families[count:] for example in family)
    return kept, held_out


def apart_from(examples: Iterable[Example], held_out: Iterable[Example]) -> list[Example]:
    taken = {_gist(example.text) for example in held_out}
    return [example for example in examples if _gist(example.text) not in taken]


def _families_by_label(examples: Sequence[Example]) -> dict[str, list[list[Example]]]:
    """Near copies form a family, which goes under the rarest of its members' labels."""
    families: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        families[_gist(example.text)].append(example)
    counts = Counter(example.label for example in examples)
    by_label: dict[str, list[list[Example]]] = {label: [] for label in counts}
    for family in families.values():
        by_label[min((each.label for each in family), key=counts.__getitem__)].append(family)
    return by_label


def _gist(text: str) -> str:
    """The same for texts that differ only in case, punctuation, emoji, links, mentions or `RT`."""
    text = clean(text)
    return " ".join(split_words(text, _RETWEET) or text.lower().split())
