"""Adds one post's new standing to a change: its flag, its state and its place in the indexes."""

from typing import NamedTuple

from upstander.records import Event
from upstander.sinks import keys
from upstander.sinks.codecs import dump
from upstander.sinks.store import Change
from upstander.standing import Standing, Version
from upstander.times import to_ms


class Move(NamedTuple):
    """A post's standing before and after a change. None is a post that we know nothing of."""

    post_id: str
    before: Standing | None
    after: Standing | None


def standing_after(event: Event, payload: str, version: Version) -> Standing:
    counted_ms = to_ms(event.counted_at)
    if event.action == "retract":
        return Standing(version, "allow", event.author_id, event.targets, counted_ms, payload)
    return Standing(version, event.action, event.author_id, event.targets, counted_ms)


def stage(change: Change, move: Move, flag: str | None) -> None:
    """`flag` is the event that stands afterwards, if one does."""
    post_id, before, after = move
    change.put(keys.POST + post_id, dump(after) if after else None)
    old_indexes, new_indexes = _indexes(before), _indexes(after)
    if flag or after is None or (before and before.action != "allow"):
        change.put(keys.FLAG + post_id, flag)
    change.unlinks += [(index, post_id) for index in old_indexes if index not in new_indexes]
    for index in new_indexes:
        change.links[index].append(post_id)


def _indexes(standing: Standing | None) -> list[str]:
    if standing is None or standing.action == "allow":
        return []
    indexes = [keys.FLAGS_BY_TARGET + target for target in standing.targets]
    return [*indexes, keys.FLAGS_BY_AUTHOR + standing.author_id] if standing.author_id else indexes
