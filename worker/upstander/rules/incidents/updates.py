"""Decides when an episode's news is worth an event, and words it."""

from typing import NamedTuple

from upstander.rules.events import digest
from upstander.rules.incidents.case import Case, Episode
from upstander.rules.incidents.rules import Scope
from upstander.times import from_ms
from upstander.types import Incident

_MAX_LISTED = 100
_MAX_DOUBLINGS = 6


class Updates(NamedTuple):
    incidents: list[Incident]
    next_due_ms: int | None
    """When growth that was held back should be told."""


def take_updates(case: Case, scope: Scope, now_ms: int, first_wait_ms: int) -> Updates:
    """The events to publish now; the case records them as told.

    An opening, a withdrawal, a doubling and anything but plain growth are told at once. Growth
    waits, longer each time, so a long pile-on gives few events and its last posts still appear.
    """
    incidents, waits = [], []
    for episode in case.episodes:
        if not episode.has_news or not (episode.is_open or episode.told_posts):
            continue
        incident = describe(case, episode, scope)
        if fingerprint(incident) == episode.told_digest:
            episode.has_news = False
            continue
        due_ms = episode.told_ms + (
            first_wait_ms << min(max(episode.version - 1, 0), _MAX_DOUBLINGS)
        )
        if episode.told_posts < incident.post_count < 2 * episode.told_posts and now_ms < due_ms:
            waits.append(due_ms)
        else:
            mark_told(episode, incident, now_ms)
            episode.has_news = False
            incidents.append(incident)
    return Updates(incidents, min(waits, default=None))


def describe(case: Case, episode: Episode, scope: Scope) -> Incident:
    """The episode's next event. A withdrawn incident names no post and no author."""
    members = case.members(episode) if episode.is_open else []
    post_count, author_count = case.counts(episode) if episode.is_open else (0, 0)
    authors = tuple(dict.fromkeys(hit.author_id for hit in reversed(members)))[::-1]
    return Incident(
        schema=1,
        event_id=digest(episode.incident_id, episode.version + 1),
        incident_id=episode.incident_id,
        version=episode.version + 1,
        status="open" if episode.is_open else "withdrawn",
        kind=scope.kind,
        target_id=scope.target_id,
        author_count=author_count,
        post_count=post_count,
        author_ids=authors[-_MAX_LISTED:],
        post_ids=tuple(hit.post_id for hit in members[-_MAX_LISTED:]),
        first_at=from_ms(episode.first_ms),
        last_at=from_ms(episode.last_ms),
    )


def mark_told(episode: Episode, incident: Incident, now_ms: int) -> None:
    episode.version, episode.told_posts = incident.version, incident.post_count
    episode.told_digest, episode.told_ms = fingerprint(incident), now_ms


def fingerprint(incident: Incident) -> str:
    counts = incident.post_count, incident.author_count
    return digest(
        counts, incident.first_at, incident.last_at, incident.post_ids, incident.author_ids
    )
