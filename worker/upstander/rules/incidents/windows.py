"""Finds the windows of time in which enough hits fall to meet an incident rule."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from upstander.types import IncidentKind

Span = tuple[int, int]
"""From one Unix millisecond to another, both included."""


class Hit(Struct, frozen=True, array_like=True, omit_defaults=True, order=True, gc=False):
    """A post that counts against a target. Redis stores it as an array."""

    at_ms: int
    post_id: str
    author_id: str
    stored_ms: int
    """When it was stored, by our own clock. Only this time decides when it expires."""
    is_removed: bool = False
    """Whether the post has since been deleted or edited clean."""


class Scope(Struct, frozen=True, array_like=True, gc=False):
    """Names the hits that are counted together: all at a target, or one author's at a target."""

    kind: IncidentKind
    target_id: str
    author_id: str | None = None


class Rule(Struct, frozen=True):
    """How many posts or authors, within how long a window, make an incident."""

    kind: IncidentKind
    count: int
    window_ms: int

    def is_met(self, posts: int, authors: int) -> bool:
        return (authors if self.kind == "pile_on" else posts) >= self.count


def qualifying_spans(hits: Sequence[Hit], rule: Rule) -> list[Span]:
    """Returns each window that meets the rule, from its first hit to its last. Hits are sorted."""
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
    """Merges the spans that overlap, since they belong to one episode."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
