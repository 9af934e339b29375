"""One scope's hits and the episodes that they form, in bounded space.

Up to MAX_HITS, the episodes depend only on which posts stand flagged, never on the order in which
they came. Past that, the oldest hits are folded into their episode's counts.
"""

import bisect
import copy
import uuid
from collections.abc import Sequence

from msgspec import Struct, field

from upstander.rules.incidents.rules import Hit, Rule, Span, join_spans, qualifying_spans

MAX_HITS = 500


class Episode(Struct, array_like=True):
    """The state behind one incident. It is stored."""

    incident_id: str
    first_ms: int
    last_ms: int
    is_open: bool = True
    folded_posts: int = 0
    folded_authors: int = 0
    has_news: bool = True
    """Folding changes what can be listed, but is not news."""
    version: int = 0
    """Of the latest event, like the three fields below."""
    told_digest: str = ""
    told_posts: int = 0
    told_ms: int = 0

    def holds(self, hit: Hit) -> bool:
        return self.first_ms <= hit.at_ms <= self.last_ms

    def overlaps(self, span: Span) -> bool:
        return self.first_ms <= span[1] and span[0] <= self.last_ms


class Case(Struct, array_like=True):
    """It is stored."""

    hits: list[Hit] = field(default_factory=list)
    episodes: list[Episode] = field(default_factory=list)

    def revise(self, removed: Sequence[Hit], added: Sequence[Hit], rule: Rule) -> None:
        """Takes out hits that once were added, puts in others, and finds the episodes again."""
        hits = {hit.post_id: hit for hit in self.hits}
        for hit in removed:
            if hits.pop(hit.post_id, None) is None and (episode := self._folded_into(hit)):
                episode.folded_posts = max(episode.folded_posts - 1, 0)
                episode.folded_authors = min(episode.folded_authors, episode.folded_posts)
        hits.update((hit.post_id, hit) for hit in added)
        self.hits = sorted(hits.values())
        if self.episodes or len(self.hits) >= rule.count:
            self._regroup(rule)
        for episode in self.episodes:
            episode.has_news |= any(episode.holds(hit) for hit in (*removed, *added))

    def shrink(self, forget_before_ms: int) -> None:
        """Folds away hits that are too old or too many, and drops episodes with no more to tell."""
        kept = [hit for hit in self.hits if hit.seen_ms >= forget_before_ms]
        if len(kept) > MAX_HITS:
            # Each author's latest hit goes last, or one author's flood could hide a pile-on.
            latest = set({hit.author_id: hit for hit in kept}.values())
            kept.sort(key=lambda hit: (hit in latest, hit.seen_ms, hit.at_ms))
            kept = sorted(kept[-MAX_HITS:])
        if len(kept) < len(self.hits):
            self._fold(set(self.hits) - set(kept), kept)
        self.episodes = [
            episode
            for episode in self.episodes
            if self.members(episode) or (episode.is_open and episode.told_ms >= forget_before_ms)
        ]

    def recover(self, told: Episode) -> None:
        """Takes up an episode from the incidents topic, so that its id and versions go on."""
        known = next((each for each in self.episodes if each.incident_id == told.incident_id), None)
        if known is None:
            if told.is_open:
                self.episodes.append(copy.copy(told))
        elif known.version < told.version:
            known.version, known.told_posts = told.version, told.told_posts
            known.told_digest, known.has_news = told.told_digest, True

    def members(self, episode: Episode) -> list[Hit]:
        start = bisect.bisect_left(self.hits, episode.first_ms, key=_time_of)
        return self.hits[start : bisect.bisect_right(self.hits, episode.last_ms, key=_time_of)]

    def counts(self, episode: Episode) -> tuple[int, int]:
        """Of its posts and its authors."""
        members = self.members(episode)
        authors = len({hit.author_id for hit in members})
        return len(members) + episode.folded_posts, authors + episode.folded_authors

    def _regroup(self, rule: Rule) -> None:
        # What was folded cannot be counted again, so its episode's span is taken as given.
        folded = [(each.first_ms, each.last_ms) for each in self.episodes if each.folded_posts]
        unclaimed = sorted(self.episodes, key=lambda each: (not each.is_open, -each.version))
        for span in join_spans(qualifying_spans(self.hits, rule) + folded):
            earlier = [episode for episode in unclaimed if episode.overlaps(span)]
            if earlier:
                heir = unclaimed.pop(unclaimed.index(earlier[0]))
            else:
                self.episodes.append(heir := Episode(uuid.uuid4().hex, *span))
            for merged in earlier[1:]:
                heir.folded_posts += merged.folded_posts
                heir.folded_authors += merged.folded_authors
                merged.folded_posts = merged.folded_authors = 0
            was = heir.first_ms, heir.last_ms, heir.is_open
            heir.first_ms, heir.last_ms = span
            heir.is_open = rule.is_met(*self.counts(heir))
            heir.has_news |= was != (*span, heir.is_open)
        for episode in unclaimed:
            episode.has_news |= episode.is_open
            episode.is_open = False

    def _fold(self, dropped: set[Hit], kept: list[Hit]) -> None:
        self.hits = kept
        for episode in self.episodes:
            if episode.is_open:
                own = [hit for hit in dropped if episode.holds(hit)]
                remaining = {hit.author_id for hit in self.members(episode)}
                episode.folded_posts += len(own)
                episode.folded_authors += len({hit.author_id for hit in own} - remaining)

    def _folded_into(self, hit: Hit) -> Episode | None:
        folded = (episode for episode in self.episodes if episode.folded_posts)
        return next((episode for episode in folded if episode.holds(hit)), None)


def _time_of(hit: Hit) -> int:
    return hit.at_ms
