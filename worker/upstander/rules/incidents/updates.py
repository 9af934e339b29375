"""Decides when a changed episode is published, and builds its incident event."""

from typing import NamedTuple

from upstander.rules.events import digest
from upstander.rules.incidents.case import Case, Counts, Episode
from upstander.rules.incidents.windows import Scope
from upstander.times import from_ms, to_ms
from upstander.types import Incident

_MAX_LISTED = 100
_MAX_DOUBLINGS = 6


class Updates(NamedTuple):
    """The incident events to publish now, and when the next is due."""

    incidents: list[Incident]
    next_due_ms: int | None
    """When to publish the growth that was held back, if any was."""


def take_updates(case: Case, scope: Scope, now_ms: int, first_wait_ms: int) -> Updates:
    """Returns the events to publish now, and marks them in the case as published.

    An event is published at once when an incident opens, is withdrawn, shrinks or doubles in size.
    Other growth is delayed, and for longer each time. So a long pile-on gives few events, and its
    last posts still appear.
    """
    incidents, waits = [], []
    for episode in case.episodes:
        if not episode.has_changed or not (episode.is_open or episode.published_posts):
            continue
        incident = _next_event(case, episode, scope)
        if _fingerprint(incident) == episode.published_digest:
            episode.has_changed = False
            continue
        doublings = min(max(episode.version - 1, 0), _MAX_DOUBLINGS)
        due_ms = episode.published_ms + first_wait_ms * 2**doublings
        has_grown = episode.published_posts < incident.post_count < 2 * episode.published_posts
        if has_grown and now_ms < due_ms:
            waits.append(due_ms)
        else:
            _mark_published(episode, incident, now_ms)
            episode.has_changed = False
            incidents.append(incident)
    return Updates(incidents, min(waits, default=None))


def episode_of(incident: Incident, published_ms: int) -> Episode:
    """Returns the episode behind an event that was read back from the incidents topic."""
    span = to_ms(incident.first_at), to_ms(incident.last_at)
    episode = Episode(incident.incident_id, *span, is_open=incident.status == "open")
    _mark_published(episode, incident, published_ms)
    return episode


def _next_event(case: Case, episode: Episode, scope: Scope) -> Incident:
    """Builds the episode's next event. A withdrawn incident names no post and no author."""
    members = case.members(episode) if episode.is_open else []
    counts = case.counts(episode) if episode.is_open else Counts(0, 0, 0)
    authors = tuple(dict.fromkeys(hit.author_id for hit in reversed(members)))[::-1]
    return Incident(
        schema=1,
        event_id=digest(episode.incident_id, episode.version + 1),
        incident_id=episode.incident_id,
        version=episode.version + 1,
        status="open" if episode.is_open else "withdrawn",
        kind=scope.kind,
        target_id=scope.target_id,
        author_count=counts.authors,
        post_count=counts.posts,
        author_ids=authors[-_MAX_LISTED:],
        post_ids=tuple(hit.post_id for hit in members[-_MAX_LISTED:]),
        first_at=from_ms(episode.first_ms),
        last_at=from_ms(episode.last_ms),
        removed_count=counts.removed,
    )


def _mark_published(episode: Episode, incident: Incident, now_ms: int) -> None:
    episode.version, episode.published_posts = incident.version, incident.post_count
    episode.published_digest, episode.published_ms = _fingerprint(incident), now_ms


def _fingerprint(incident: Incident) -> str:
    """Returns a digest of an incident's content.

    Redis stores these digests, so the digest of an incident with no removed posts must stay the
    same in every release.
    """
    counts = incident.post_count, incident.author_count
    removed = [incident.removed_count] if incident.removed_count else []
    times = incident.first_at, incident.last_at
    return digest(counts, *times, incident.post_ids, incident.author_ids, *removed)
