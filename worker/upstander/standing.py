"""How a post's edits and deletes, in any order and any number of times, settle its verdict."""

from typing import Literal

from msgspec import Struct

from upstander.records import PartialPost, Post, Source, Verdict
from upstander.times import believable

FIRST_REVISION = 1

_STRENGTH = {"allow": 0, "review": 1, "flag": 2}


class Sighting(Struct, frozen=True, gc=False):
    """One record of a post, judged."""

    post_id: str
    post: Post
    verdict: Verdict
    source: Source
    timestamp_ms: int
    """The record's, as Kafka has it, or the present if that cannot be right."""


class Version(Struct, frozen=True, array_like=True, gc=False):
    """Places a record among the others of its post."""

    revision: int
    deleted: bool
    source: Source
    timestamp_ms: int


class Standing(Struct, frozen=True, array_like=True, gc=False):
    """What is remembered of a post that was ever flagged, edited or deleted. It is stored."""

    version: Version
    action: Literal["allow", "review", "flag"]
    author_id: str | None = None
    targets: tuple[str, ...] = ()
    counted_ms: int = 0
    retraction: str | None = None
    """The event that withdrew its last flag, kept in case it must be sent again."""


def leaves_a_trace(post: Post) -> bool:
    """Whether even a clean post must be remembered, so that older copies of it stay stale."""
    return post.deleted or (post.revision or 0) > FIRST_REVISION


def accept(known: Standing | None, sighting: Sighting) -> Version | None:
    """The post's version after this sighting, or None if the sighting changes nothing.

    The same record is accepted again, so that a replay with a new model takes effect.
    """
    post = sighting.post
    latest = known.version if known else None
    floor = latest.revision if latest else FIRST_REVISION
    revision = floor if post.revision is None else post.revision
    if post.deleted:
        revision = max(revision, floor)
    version = Version(revision, post.deleted, sighting.source, sighting.timestamp_ms)
    if isinstance(post, PartialPost):
        standing_action = known.action if known else "allow"
        if _STRENGTH[sighting.verdict.action] <= _STRENGTH[standing_action]:
            return None
    if latest is None or revision > latest.revision:
        return version
    if latest.deleted and not post.deleted and post.revision is not None:
        return None
    if post.deleted and not latest.deleted and not _same_partition(version, latest):
        return version
    return None if is_older(version, latest) else version


def written_ms(sighting: Sighting) -> int:
    """When this revision was written, even if the platform has sent it again since."""
    created_ms = None if leaves_a_trace(sighting.post) else believable(sighting.post.created_at)
    return min(created_ms or sighting.timestamp_ms, sighting.timestamp_ms)


def is_older(version: Version, than: Version) -> bool:
    """By revision, then by place in the partition.

    Offsets mean nothing across partitions, or once a topic has been made anew, so a record that
    is newer by its timestamp is never the older one.
    """
    if version.revision != than.revision:
        return version.revision < than.revision
    if not _same_partition(version, than):
        return version.timestamp_ms < than.timestamp_ms
    return version.source.offset < than.source.offset and version.timestamp_ms <= than.timestamp_ms


def _same_partition(one: Version, other: Version) -> bool:
    return (one.source.topic, one.source.partition) == (other.source.topic, other.source.partition)
