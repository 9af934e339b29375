"""Fills Redis again from the flags and incidents topics. What is newer in Redis is kept."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from upstander.admin.erasing import erase_again
from upstander.kafka import history
from upstander.kafka.history import Published
from upstander.rules.erasures import Subject, subjects_in
from upstander.rules.events import retraction_of
from upstander.rules.incidents.case import Episode
from upstander.rules.incidents.rules import Scope
from upstander.rules.incidents.updates import mark_told
from upstander.rules.revisions import Standing, is_older
from upstander.state import flags, keys
from upstander.state.casebook import CaseEdit, edits_for, stage_incident
from upstander.state.codecs import dump, load_event, load_incident, load_standing
from upstander.state.opening import Sinks
from upstander.state.store import Change, Notice, in_chunks
from upstander.times import now_ms, to_ms
from upstander.types import Incident

Chunk = Sequence[tuple[str, Published]]


class Rebuilding(NamedTuple):
    posts: int
    incidents: int


async def rebuild(sinks: Sinks) -> Rebuilding:
    """Each key expires when it would have. Nothing that was erased comes back."""
    await sinks.watch.refresh()
    events = {
        post_id: published
        for post_id, published in (await history.standing_events(sinks.settings)).items()
        if _is_kept(sinks, subjects_in(load_event(published.payload)), published.published_ms)
    }
    incidents = [
        (incident, published_ms)
        for incident, published_ms in (await history.standing_incidents(sinks.settings)).values()
        if _is_kept(sinks, [Subject("target", incident.target_id)], published_ms)
    ]
    chunks = list(in_chunks(list(events.items())))

    # A case needs all its hits at once, or its incident would be withdrawn and opened again.
    moves = [move for chunk in chunks for move in await _stage_posts(sinks, chunk, Change())]
    counted = {move.post_id: move.after for move in moves if move.after is not move.before}
    edits = edits_for(moves)
    _attach(incidents, edits)
    for some in in_chunks(incidents):
        await sinks.outbox.apply(functools.partial(_plan_incidents, sinks, some))
    for cases in in_chunks(list(edits.items())):
        await sinks.outbox.apply(functools.partial(_plan_cases, sinks, dict(cases)))
    for chunk in chunks:
        await sinks.outbox.apply(functools.partial(_plan_posts, sinks, chunk, counted))
    await erase_again(sinks)
    return Rebuilding(len(counted), len(incidents))


async def _stage_posts(sinks: Sinks, chunk: Chunk, change: Change) -> list[flags.Move]:
    """A move for each post; one that Redis already has right stays where it is."""
    stored = await sinks.store.read([post_id for post_id, _ in chunk], keys.POST)
    moves = []
    for post_id, (version, raw, published_ms) in chunk:
        known = load_standing(stored[post_id]) if post_id in stored else None
        event, payload = load_event(raw), raw.decode()
        if known and not is_older(known.version, version):
            if known.action != "allow" or known.retraction or event.action == "retract":
                moves.append(flags.Move(post_id, known, known))
                continue
            # It was edited or deleted while Redis did not know that it was flagged.
            event = retraction_of(event, known.version)
            version = history.version_of(event)
            change.notices.append(Notice("post", post_id, payload := dump(event)))
        moves.append(flags.Move(post_id, known, flags.standing_after(event, payload, version)))
        change.expect(keys.POST + post_id, stored.get(post_id))
        flags.stage(change, moves[-1], None if event.action == "retract" else payload)
        _backdate(change, post_id, [keys.POST, keys.FLAG], published_ms)
    return moves


async def _plan_posts(
    sinks: Sinks, chunk: Chunk, counted: Mapping[str, Standing | None], change: Change
) -> None:
    """A post that a replica has changed since it was counted into its cases is counted again."""
    moves = await _stage_posts(sinks, chunk, change)
    since = [
        replace(move, before=counted[move.post_id]) for move in moves if move.post_id in counted
    ]
    await sinks.casebook.stage(change, edits_for(since), at_once=True)


async def _plan_incidents(
    sinks: Sinks, incidents: Sequence[tuple[Incident, int]], change: Change
) -> None:
    stored = await sinks.store.read([each.incident_id for each, _ in incidents], keys.INCIDENT)
    for incident, published_ms in incidents:
        key, known = keys.INCIDENT + incident.incident_id, stored.get(incident.incident_id)
        if known is None or load_incident(known).version < incident.version:
            change.expect(key, known)
            stage_incident(change, incident)
            _backdate(change, incident.incident_id, [keys.INCIDENT], published_ms)


async def _plan_cases(sinks: Sinks, edits: dict[Scope, CaseEdit], change: Change) -> None:
    await sinks.casebook.stage(change, edits, at_once=True)


def _is_kept(sinks: Sinks, subjects: list[Subject], published_ms: int) -> bool:
    is_expired = published_ms + sinks.store.keep_ms <= now_ms()
    return not is_expired and not sinks.watch.erasures.cover(subjects, published_ms)


def _backdate(change: Change, name: str, prefixes: list[str], published_ms: int) -> None:
    for aged in (name, *(prefix + name for prefix in prefixes)):
        change.ages_ms[aged] = max(now_ms() - published_ms, 0)


def _attach(incidents: list[tuple[Incident, int]], edits: Mapping[Scope, CaseEdit]) -> None:
    """A withdrawn repeat no longer names its author, so all its target's cases are offered it."""
    scopes = defaultdict(list)
    for scope in edits:
        scopes[scope.kind, scope.target_id].append(scope)
    for incident, published_ms in incidents:
        for scope in scopes[incident.kind, incident.target_id]:
            if scope.author_id in (None, *incident.author_ids) or incident.status == "withdrawn":
                edits[scope].recovered.append(_episode_of(incident, published_ms))


def _episode_of(incident: Incident, published_ms: int) -> Episode:
    span = to_ms(incident.first_at), to_ms(incident.last_at)
    episode = Episode(incident.incident_id, *span, is_open=incident.status == "open")
    mark_told(episode, incident, published_ms)
    return episode
