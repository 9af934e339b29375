"""Finds the stretches of time in which flagged posts meet a rule."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from upstander.types import IncidentKind

Span = tuple[int, int]
"""From one Unix millisecond to another, both included."""


class Hit(Struct, frozen=True, array_like=True, order=True, gc=False):
    """A flagged post at a target. It is stored."""

    at_ms: int
    post_id: str
    author_id: str
    seen_ms: int
    """By our own clock, which alone decides when it is forgotten."""


class Scope(Struct, frozen=True, array_like=True, gc=False):
    """The hits that are counted together: a target's, or one author's at a target."""

    kind: IncidentKind
    target_id: str
    author_id: str | None = None


class Rule(Struct, frozen=True):
    kind: IncidentKind
    count: int
    window_ms: int

    def is_met(self, posts: int, authors: int) -> bool:
        return (authors if self.kind == "pile_on" else posts) >= self.count


def scopes_of(author_id: str | None, targets: Iterable[str]) -> list[Scope]:
    """Where a flagged post counts. One with no author, or aimed at its author, does not."""
    return [
        scope
        for target in targets
        if author_id is not None and target != author_id
        for scope in (Scope("pile_on", target), Scope("repeat_harassment", target, author_id))
    ]


def qualifying_spans(hits: Sequence[Hit], rule: Rule) -> list[Span]:
    """For each window that meets the rule, from its first hit to its last. Hits are in order."""
    spans = []
    authors: Counter[str] = Counter()
    first = 0
    for last, hit in enumerate(hits):
        authors[hit.author_id] += 1
        while hit.at_ms - hits[first].at_ms > rule.window_ms:
            leaving = hits[first].author_id
            authors[leaving] -= 1
            if not authors[leaving]:
                del authors[leaving]
            first += 1
        if rule.is_met(last - first + 1, len(authors)):
            spans.append((hits[first].at_ms, hit.at_ms))
    return spans


def join_spans(spans: Iterable[Span]) -> list[Span]:
    """Spans that overlap belong to one episode."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
