"""Adds one post's new standing to a change: its flag, its state and its place in the indexes."""

from msgspec import Struct

from upstander.rules.revisions import Standing, Version
from upstander.state import keys
from upstander.state.codecs import dump
from upstander.state.store import Change
from upstander.times import to_ms
from upstander.types import Event


class Move(Struct, frozen=True, gc=False):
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
    post_id, before, after = move.post_id, move.before, move.after
    change.put(keys.POST + post_id, dump(after) if after else None)
    if flag or after is None or (before and before.action != "allow"):
        change.put(keys.FLAG + post_id, flag)
    links = _links(post_id, after)
    change.links += links
    if before:
        change.unlinks += [link for link in _links(post_id, before) if link not in links]


def _links(post_id: str, standing: Standing | None) -> list[tuple[str, str]]:
    if standing is None or standing.action == "allow":
        return []
    links = [(keys.FLAGS_BY_AUTHOR + standing.author_id, post_id)] if standing.author_id else []
    for target in standing.targets:
        links.append((keys.FLAGS_BY_TARGET + target, post_id))
    return links
