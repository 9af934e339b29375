"""Erases a post, an author or a target. It is safe to run again after a failure."""

import functools
from collections.abc import Sequence
from typing import Literal, NamedTuple

from upstander.connections.producer import Message
from upstander.erasures import Erasure, Subject, subjects_of
from upstander.records import Incident
from upstander.sinks import flags, history, keys
from upstander.sinks.casebook import edits_for
from upstander.sinks.opening import Sinks
from upstander.sinks.store import Change, Notice, in_chunks
from upstander.sinks.stored import dump, load_incident, load_standing
from upstander.times import now_ms


class Erasing(NamedTuple):
    posts: int
    incidents: int
    """Erased whole. Others only lose the posts."""


async def erase(sinks: Sinks, subject: Subject) -> Erasing:
    # First stop replicas from writing about the subject, then remove what they have written.
    await sinks.watch.refresh()
    erasure = dump(Erasure(schema=1, until_ms=now_ms())).encode()
    topic = sinks.settings.erasures_topic
    await sinks.producer.publish([Message(topic, subject.digest.encode(), erasure)])
    await sinks.store.renew_marker()

    post_ids = await _find_posts(sinks, subject)
    for chunk in in_chunks(sorted(post_ids)):
        await sinks.outbox.apply(functools.partial(_plan_posts, sinks, chunk))
    incidents = await _find_incidents(sinks, subject, post_ids)
    await sinks.outbox.apply(functools.partial(_plan_incidents, subject, incidents))
    return Erasing(len(post_ids), len(incidents))


async def _find_posts(sinks: Sinks, subject: Subject) -> set[str]:
    """Looks through both stores, since either may have forgotten what the other holds."""
    found = {
        event.post_id
        async for event in history.all_events(sinks.settings)
        if subject in subjects_of(event.post_id, event.author_id, event.targets)
    }
    if subject.kind == "post":
        return found | (await sinks.store.read([subject.id], keys.POST)).keys()
    async for post_id, state in sinks.store.scan(keys.POST):
        standing = load_standing(state)
        if subject in subjects_of(post_id, standing.author_id, standing.targets):
            found.add(post_id)
    return found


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


async def _find_incidents(sinks: Sinks, subject: Subject, post_ids: set[str]) -> list[Incident]:
    """Those that still name the subject: a target's, and any whose case has expired."""
    published = await history.standing_incidents(sinks.settings)
    incidents = {name: incident for name, (incident, _) in published.items()}
    incidents |= {
        name: load_incident(value) async for name, value in sinks.store.scan(keys.INCIDENT)
    }
    return [
        incident
        for incident in incidents.values()
        if subject == Subject("target", incident.target_id)
        or (subject.kind == "author" and subject.id in incident.author_ids)
        or not post_ids.isdisjoint(incident.post_ids)
    ]


async def _plan_incidents(subject: Subject, incidents: list[Incident], change: Change) -> None:
    for incident in incidents:
        change.put(keys.INCIDENT + incident.incident_id, None)
        change.unlinks.append((keys.INCIDENTS_BY_TARGET + incident.target_id, incident.incident_id))
        _stage_tombstone(change, "incident", incident.incident_id)
    indexes = {
        "post": [],
        "author": [keys.FLAGS_BY_AUTHOR],
        "target": [keys.FLAGS_BY_TARGET, keys.INCIDENTS_BY_TARGET],
    }
    for prefix in indexes[subject.kind]:
        change.put(prefix + subject.id, None)


def _stage_tombstone(change: Change, kind: Literal["post", "incident"], name: str) -> None:
    change.put(keys.erased(kind, name), "1")
    change.notices.append(Notice(kind, name, None))
