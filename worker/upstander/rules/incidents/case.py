"""A case holds the hits of one scope, and groups them into episodes, one for each incident.

Up to MAX_HITS, the episodes depend only on which posts count, never on the order in which they
came. Past that, the oldest hits are dropped and only their counts are kept.
"""

import bisect
import copy
from collections.abc import Callable, Collection, Sequence
from operator import attrgetter
from typing import NamedTuple

from msgspec import Struct, field

from upstander.rules.incidents import hyperloglog
from upstander.rules.incidents.windows import Hit, Rule, Span, join_spans, qualifying_spans

MAX_HITS = 500

_time_of = attrgetter("at_ms")


class Counts(NamedTuple):
    posts: int
    authors: int
    removed: int


class Episode(Struct, array_like=True, omit_defaults=True):
    """The state behind one incident. Redis stores it as an array, so add fields at the end."""

    incident_id: str
    first_ms: int
    last_ms: int
    is_open: bool = True
    dropped_posts: int = 0
    """How many of its hits the case no longer lists."""
    dropped_authors: int = 0
    """A count of dropped authors, stored by release 0.1.0, which had no sketch."""
    has_changed: bool = True
    """Whether it may differ from its latest event. Dropping hits is not a change."""
    version: int = 0
    """The version of its latest event. The next three fields describe that event too."""
    published_digest: str = ""
    published_posts: int = 0
    published_ms: int = 0
    dropped_removed: int = 0
    """How many of the dropped hits were of removed posts."""
    author_sketch: bytes = hyperloglog.EMPTY
    """The authors of dropped hits who had no listed hit at the time."""
    sketched_posts: int = 0
    """How many hits those authors had. It caps the estimate, as a sketch cannot remove names."""

    def holds(self, hit: Hit) -> bool:
        return self.first_ms <= hit.at_ms <= self.last_ms

    def overlaps(self, span: Span) -> bool:
        return self.first_ms <= span[1] and span[0] <= self.last_ms

    def absorb(self, other: "Episode") -> None:
        """Takes over the dropped hits of an episode that has merged with this one."""
        self.dropped_posts += other.dropped_posts
        self.dropped_authors += other.dropped_authors
        self.dropped_removed += other.dropped_removed
        self.sketched_posts += other.sketched_posts
        self.author_sketch = hyperloglog.merge(self.author_sketch, other.author_sketch)
        other.forget_dropped()

    def forget_dropped(self) -> None:
        self.dropped_posts = self.dropped_authors = self.dropped_removed = self.sketched_posts = 0
        self.author_sketch = hyperloglog.EMPTY


class Case(Struct, array_like=True):
    """The stored hits of one scope, and the episodes that they form."""

    hits: list[Hit] = field(default_factory=list)
    """In order of time."""
    episodes: list[Episode] = field(default_factory=list)

    def revise(
        self,
        subtracted: Sequence[Hit],
        added: Sequence[Hit],
        rule: Rule,
        new_id: Callable[[Span], str],
    ) -> None:
        """Removes and adds hits, and then groups the hits into episodes again."""
        hits = {hit.post_id: hit for hit in self.hits}
        listed_authors = _authors(self.hits) if subtracted else set()
        for hit in subtracted:
            if hits.pop(hit.post_id, None) is None:
                self._subtract_dropped(hit, is_sketched=hit.author_id not in listed_authors)
        hits.update((hit.post_id, hit) for hit in added)
        self.hits = sorted(hits.values())
        if self.episodes or len(self.hits) >= rule.count:
            self._regroup(rule, new_id)
        for episode in self.episodes:
            episode.has_changed |= any(episode.holds(hit) for hit in (*subtracted, *added))

    def prepare_recount(self, all_hits: Sequence[Hit]) -> Sequence[Hit]:
        """Given every hit of the scope, returns those to add so that none is counted twice.

        The case knows only how many hits it dropped, not which. If its total is high enough, it
        keeps those counts and only the listed hits are added again. Otherwise it resets the counts,
        and all the hits are added.
        """
        dropped = sum(episode.dropped_posts for episode in self.episodes)
        if dropped and dropped + len(self.hits) >= len(all_hits):
            listed = {hit.post_id for hit in self.hits}
            return [hit for hit in all_hits if hit.post_id in listed]
        for episode in self.episodes:
            episode.forget_dropped()
        return all_hits

    def expire(self, before_ms: int) -> None:
        """Drops the hits that were stored before that time."""
        self._keep_only([hit for hit in self.hits if hit.stored_ms >= before_ms])

    def shrink(self, before_ms: int) -> None:
        """Drops hits past MAX_HITS, and episodes that have no hits and can no longer change."""
        if len(self.hits) > MAX_HITS:
            # Each author's latest hit is dropped last, or one author's flood could hide a pile-on.
            latest = set({hit.author_id: hit for hit in self.hits}.values())
            ranked = sorted(self.hits, key=lambda hit: (hit in latest, hit.stored_ms, hit.at_ms))
            self._keep_only(sorted(ranked[-MAX_HITS:]))
        self.episodes = [
            episode
            for episode in self.episodes
            if self.members(episode) or (episode.is_open and episode.published_ms >= before_ms)
        ]

    def recover(self, published: Episode) -> None:
        """Restores an episode from the incidents topic, so that it keeps its id and version."""
        for known in self.episodes:
            if known.incident_id == published.incident_id:
                if known.version < published.version:
                    known.version, known.has_changed = published.version, True
                    known.published_posts = published.published_posts
                    known.published_digest = published.published_digest
                return
        if published.is_open:
            self.episodes.append(copy.copy(published))

    def members(self, episode: Episode) -> list[Hit]:
        start = bisect.bisect_left(self.hits, episode.first_ms, key=_time_of)
        return self.hits[start : bisect.bisect_right(self.hits, episode.last_ms, key=_time_of)]

    def counts(self, episode: Episode) -> Counts:
        members = self.members(episode)
        listed_authors = _authors(members)
        estimate = hyperloglog.count(episode.author_sketch, listed_authors)
        authors = (
            min(estimate, len(listed_authors) + episode.sketched_posts) + episode.dropped_authors
        )
        return Counts(
            posts=len(members) + episode.dropped_posts,
            authors=min(authors, len(listed_authors) + episode.dropped_posts),
            removed=sum(hit.is_removed for hit in members) + episode.dropped_removed,
        )

    def _regroup(self, rule: Rule, new_id: Callable[[Span], str]) -> None:
        """Gives each span that meets the rule an episode, and closes the episodes left over."""
        # Dropped hits cannot be looked at again, so their episode's span is taken as given.
        fixed = [(each.first_ms, each.last_ms) for each in self.episodes if each.dropped_posts]
        left_over = sorted(self.episodes, key=lambda each: (not each.is_open, -each.version))
        for span in join_spans(qualifying_spans(self.hits, rule) + fixed):
            overlapping = [episode for episode in left_over if episode.overlaps(span)]
            if overlapping:
                episode = overlapping[0]
                left_over.remove(episode)
            else:
                episode = Episode(new_id(span), *span)
                self.episodes.append(episode)
            for merged in overlapping[1:]:
                episode.absorb(merged)
            before = episode.first_ms, episode.last_ms, episode.is_open
            episode.first_ms, episode.last_ms = span
            counts = self.counts(episode)
            episode.is_open = rule.is_met(counts.posts, counts.authors)
            episode.has_changed |= before != (*span, episode.is_open)
        for episode in left_over:
            episode.has_changed |= episode.is_open
            episode.is_open = False

    def _keep_only(self, kept: list[Hit]) -> None:
        """Keeps only these hits. The others are added to their open episodes' dropped counts."""
        if len(kept) == len(self.hits):
            return
        dropped, self.hits = set(self.hits) - set(kept), kept
        for episode in self.episodes:
            own = [hit for hit in dropped if episode.holds(hit)] if episode.is_open else []
            unlisted = _authors(own) - _authors(self.members(episode))
            episode.dropped_posts += len(own)
            episode.dropped_removed += sum(hit.is_removed for hit in own)
            episode.sketched_posts += sum(hit.author_id in unlisted for hit in own)
            episode.author_sketch = hyperloglog.add(episode.author_sketch, unlisted)

    def _subtract_dropped(self, hit: Hit, is_sketched: bool) -> None:
        for episode in self.episodes:
            if episode.dropped_posts and episode.holds(hit):
                episode.dropped_posts -= 1
                episode.sketched_posts = max(episode.sketched_posts - is_sketched, 0)
                still_removed = max(episode.dropped_removed - hit.is_removed, 0)
                episode.dropped_removed = min(still_removed, episode.dropped_posts)
                if not episode.dropped_posts:
                    episode.forget_dropped()
                return


def _authors(hits: Collection[Hit]) -> set[str]:
    return {hit.author_id for hit in hits}
