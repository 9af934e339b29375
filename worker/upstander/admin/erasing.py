"""Erases a post, an author or a target. It is safe to run again after a failure."""

import functools
from collections.abc import AsyncIterator, Sequence
from typing import Literal, NamedTuple

from upstander.kafka import history
from upstander.kafka.producer import Message
from upstander.rules.erasures import Erasure, Subject, subjects_in, subjects_of
from upstander.rules.revisions import Standing
from upstander.state import flags, keys
from upstander.state.casebook import edits_for
from upstander.state.codecs import dump, load_incident, load_standing
from upstander.state.opening import Sinks
from upstander.state.store import Change, Notice, in_chunks
from upstander.times import now_ms, to_ms
from upstander.types import Incident

_INDEXES = {
    "post": [],
    "author": [keys.FLAGS_BY_AUTHOR],
    "target": [keys.FLAGS_BY_TARGET, keys.INCIDENTS_BY_TARGET],
}


class Erasing(NamedTuple):
    posts: int
    incidents: int
    """Erased whole. Others only lose the posts."""


async def erase(sinks: Sinks, subject: Subject) -> Erasing:
    """First stops replicas from writing about the subject, then removes what they have written."""
    until_ms = now_ms()
    await _forbid(sinks, {subject: Erasure(1, until_ms)})
    # Both stores are looked through, since either may have forgotten what the other holds.
    revisions = {
        post_id: standing.version.revision
        async for post_id, standing in _standings(
            sinks, subject.id if subject.kind == "post" else None
        )
        if subject in subjects_of(post_id, standing.author_id, standing.targets)
    }
    async for event in history.all_events(sinks.settings):
        if subject in subjects_in(event):
            revisions[event.post_id] = max(event.revision, revisions.get(event.post_id, 0))
    # Each post is forbidden too, since an edit of it need not name the author or the target.
    await _forbid(
        sinks, {Subject("post", p): Erasure(1, until_ms, r) for p, r in revisions.items()}
    )
    await _remove_posts(sinks, list(revisions))

    published = await history.standing_incidents(sinks.settings)
    incidents = {name: incident for name, (incident, _) in published.items()}
    incidents |= await _incidents(sinks)
    named = [
        incident
        for incident in incidents.values()
        if subject == Subject("target", incident.target_id)
        or (subject.kind == "author" and subject.id in incident.author_ids)
        or not revisions.keys().isdisjoint(incident.post_ids)
    ]
    indexes = [prefix + subject.id for prefix in _INDEXES[subject.kind]]
    await sinks.outbox.apply(functools.partial(_plan_incidents, named, indexes))
    return Erasing(len(revisions), len(named))


async def erase_again(sinks: Sinks) -> None:
    """Removes what past erasures cover, from a Redis that has got it back."""
    await sinks.watch.refresh()
    if not (erasures := sinks.watch.erasures):
        return
    post_ids = [
        post_id
        async for post_id, standing in _standings(sinks)
        if erasures.cover(
            subjects_of(post_id, standing.author_id, standing.targets),
            standing.version.timestamp_ms,
        )
    ]
    await _remove_posts(sinks, post_ids)
    incidents = [
        incident
        for incident in (await _incidents(sinks)).values()
        if incident.status == "withdrawn"
        and erasures.cover([Subject("target", incident.target_id)], to_ms(incident.last_at))
    ]
    await sinks.outbox.apply(functools.partial(_plan_incidents, incidents, []))


async def _forbid(sinks: Sinks, erasures: dict[Subject, Erasure]) -> None:
    topic = sinks.settings.erasures_topic
    await sinks.producer.publish(
        [Message(topic, each.digest.encode(), dump(erasures[each]).encode()) for each in erasures]
    )
    await sinks.store.renew_marker()


async def _standings(sinks: Sinks, only: str | None = None) -> AsyncIterator[tuple[str, Standing]]:
    if only is None:
        async for post_id, state in sinks.store.scan(keys.POST):
            yield post_id, load_standing(state)
    elif found := await sinks.store.read([only], keys.POST):
        yield only, load_standing(found[only])


async def _incidents(sinks: Sinks) -> dict[str, Incident]:
    return {name: load_incident(value) async for name, value in sinks.store.scan(keys.INCIDENT)}


async def _remove_posts(sinks: Sinks, post_ids: list[str]) -> None:
    for chunk in in_chunks(list(dict.fromkeys(post_ids))):
        await sinks.outbox.apply(functools.partial(_plan_posts, sinks, chunk))


async def _plan_posts(sinks: Sinks, post_ids: Sequence[str], change: Change) -> None:
    stored = await sinks.store.read(post_ids, keys.POST)
    moves = []
    for post_id in post_ids:
        state = stored.get(post_id)
        change.expect(keys.POST + post_id, state)
        moves.append(flags.Move(post_id, load_standing(state) if state else None, None))
        flags.stage(change, moves[-1], flag=None)
        _stage_tombstone(change, "post", post_id)
    await sinks.casebook.stage(change, edits_for(moves), at_once=True)


async def _plan_incidents(incidents: list[Incident], indexes: list[str], change: Change) -> None:
    for incident in incidents:
        change.put(keys.INCIDENT + incident.incident_id, None)
        change.unlinks.append((keys.INCIDENTS_BY_TARGET + incident.target_id, incident.incident_id))
        _stage_tombstone(change, "incident", incident.incident_id)
    for index in indexes:
        change.put(index, None)


def _stage_tombstone(change: Change, kind: Literal["post", "incident"], name: str) -> None:
    change.put(keys.erased(kind, name), "1")
    change.notices.append(Notice(kind, name, None))
