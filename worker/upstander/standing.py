"""How a post's edits and deletes, in any order and any number of times, settle its verdict."""

from typing import Literal

from msgspec import Struct

from upstander.records import PartialPost, Post, Source, Verdict
from upstander.times import believable, to_ms, unix_to_ms

FIRST_REVISION = 1

_SAME_MOMENT_MS = 100  # The two times are often read from the clock one after the other.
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
    return post.deleted or _is_edit(post)


def accept(known: Standing | None, sighting: Sighting) -> Version | None:
    """The post's version after this sighting, or None if the sighting changes nothing.

    The same record is accepted again, so that a replay with a new model takes effect.
    """
    post = sighting.post
    revision = FIRST_REVISION if post.revision is None else post.revision
    if post.deleted and known:
        revision = max(post.revision or 0, known.version.revision)
    version = Version(revision, post.deleted, sighting.source, sighting.timestamp_ms)
    standing_action = known.action if known else "allow"
    is_weaker = _STRENGTH[sighting.verdict.action] <= _STRENGTH[standing_action]
    if isinstance(post, PartialPost) and is_weaker:
        return None
    if known is None:
        return version
    is_late_copy = (
        known.version.deleted and not post.deleted and post.revision == known.version.revision
    )
    return None if is_late_copy or is_older(version, known.version) else version


def is_older(version: Version, than: Version) -> bool:
    """The one order of a post's records: by revision, then by place in the partition.

    Offsets mean nothing across partitions, where a delete comes last and timestamps decide the
    rest. Nor do they once a topic is made anew, so a later timestamp is never the older record.
    """
    if version.revision != than.revision:
        return version.revision < than.revision
    if not _same_partition(version, than):
        return (version.deleted, version.timestamp_ms) < (than.deleted, than.timestamp_ms)
    return version.source.offset < than.source.offset and version.timestamp_ms <= than.timestamp_ms


def written_ms(sighting: Sighting) -> int:
    """When this revision was written, even if the platform has sent it again since."""
    post = sighting.post
    written = _edited_ms(post) if _is_edit(post) else believable(post.created_at)
    return min(written or sighting.timestamp_ms, sighting.timestamp_ms)


def _is_edit(post: Post) -> bool:
    """Where the revision is a time, a post that was never edited has its creation's."""
    if (post.revision or 0) <= FIRST_REVISION:
        return False
    if post.created_at is None or (edited_ms := _edited_ms(post)) is None:
        return True
    return abs(edited_ms - to_ms(post.created_at)) >= _SAME_MOMENT_MS


def _edited_ms(post: Post) -> int | None:
    return believable(unix_to_ms(post.revision or 0))


def _same_partition(one: Version, other: Version) -> bool:
    return (one.source.topic, one.source.partition) == (other.source.topic, other.source.partition)
