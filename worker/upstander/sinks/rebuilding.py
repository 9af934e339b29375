"""Fills Redis again from the flags and incidents topics. What is newer in Redis is kept."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

from upstander.erasures import Subject, subjects_of
from upstander.events import retraction_of
from upstander.incidents.case import Episode
from upstander.incidents.rules import Scope
from upstander.incidents.updates import mark_told
from upstander.records import Incident
from upstander.sinks import flags, history, keys
from upstander.sinks.casebook import Edit, edits_for, stage_incident
from upstander.sinks.history import Published
from upstander.sinks.opening import Sinks
from upstander.sinks.store import Change, Notice, in_chunks
from upstander.sinks.stored import dump, load_event, load_incident, load_standing
from upstander.standing import is_older
from upstander.times import now_ms, to_ms


class Rebuilding(NamedTuple):
    posts: int
    incidents: int


async def rebuild(sinks: Sinks) -> Rebuilding:
    """Each key expires when it would have. Nothing that was erased comes back."""
    await sinks.watch.refresh(expect_loss=True)
    events = {
        post_id: published
        for post_id, published in (await history.standing_events(sinks.settings)).items()
        if _is_kept(sinks, _subjects(published), published.published_ms)
    }
    incidents = [
        (incident, published_ms)
        for incident, published_ms in (await history.standing_incidents(sinks.settings)).values()
        if _is_kept(sinks, [Subject("target", incident.target_id)], published_ms)
    ]
    chunks = list(in_chunks(list(events.items())))

    # A case needs all its hits at once, or its incident would be withdrawn and opened again.
    moves = [move for chunk in chunks for move in await _stage_posts(sinks, chunk, Change())]
    edits = edits_for(moves)
    for incident, published_ms in incidents:
        if (scope := _scope_of(incident)) in edits:
            edits[scope].recovered.append(_episode_of(incident, published_ms))
    for some in in_chunks(incidents):
        await sinks.outbox.apply(functools.partial(_plan_incidents, sinks, some))
    for cases in in_chunks(list(edits.items())):
        await sinks.outbox.apply(functools.partial(_plan_cases, sinks, dict(cases)))
    for chunk in chunks:
        await sinks.outbox.apply(functools.partial(_stage_posts, sinks, chunk))
    return Rebuilding(len(moves), len(incidents))


async def _stage_posts(
    sinks: Sinks, chunk: Sequence[tuple[str, Published]], change: Change
) -> list[flags.Move]:
    stored = await sinks.store.read([post_id for post_id, _ in chunk], keys.POST)
    moves = []
    for post_id, published in chunk:
        known = load_standing(stored[post_id]) if post_id in stored else None
        version, payload = published.version, published.payload.decode()
        event = load_event(payload)
        if known and not is_older(known.version, version):
            if known.action != "allow" or known.retraction or event.action == "retract":
                continue
            # It was edited or deleted while Redis did not know that it was flagged.
            event, version = retraction_of(event, known.version), known.version
            change.notices.append(Notice("post", post_id, payload := dump(event)))
        moves.append(flags.Move(post_id, known, flags.standing_after(event, payload, version)))
        change.expect(keys.POST + post_id, stored.get(post_id))
        flags.stage(change, moves[-1], None if event.action == "retract" else payload)
        for prefix in (keys.POST, keys.FLAG):
            change.lifetimes_ms[prefix + post_id] = _life_left_ms(sinks, published.published_ms)
    return moves


async def _plan_incidents(
    sinks: Sinks, incidents: Sequence[tuple[Incident, int]], change: Change
) -> None:
    stored = await sinks.store.read([each.incident_id for each, _ in incidents], keys.INCIDENT)
    for incident, published_ms in incidents:
        key, known = keys.INCIDENT + incident.incident_id, stored.get(incident.incident_id)
        if known is None or load_incident(known).version < incident.version:
            change.expect(key, known)
            stage_incident(change, incident)
            change.lifetimes_ms[key] = _life_left_ms(sinks, published_ms)


async def _plan_cases(sinks: Sinks, edits: dict[Scope, Edit], change: Change) -> None:
    await sinks.casebook.stage(change, edits, at_once=True)


def _is_kept(sinks: Sinks, subjects: list[Subject], published_ms: int) -> bool:
    is_expired = published_ms + sinks.store.keep_ms <= now_ms()
    return not is_expired and not sinks.watch.erasures.cover(subjects, published_ms)


def _life_left_ms(sinks: Sinks, published_ms: int) -> int:
    return max(sinks.store.keep_ms - max(now_ms() - published_ms, 0), 1)


def _subjects(published: Published) -> list[Subject]:
    event = load_event(published.payload)
    return subjects_of(event.post_id, event.author_id, event.targets)


def _scope_of(incident: Incident) -> Scope:
    is_repeat = incident.kind == "repeat_harassment"
    author_id = next(iter(incident.author_ids), None) if is_repeat else None
    return Scope(incident.kind, incident.target_id, author_id)


def _episode_of(incident: Incident, published_ms: int) -> Episode:
    span = to_ms(incident.first_at), to_ms(incident.last_at)
    episode = Episode(incident.incident_id, *span, is_open=incident.status == "open")
    mark_told(episode, incident, published_ms)
    return episode
