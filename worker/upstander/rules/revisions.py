"""How a post's edits and deletes, in any order and any number of times, settle its verdict."""

from msgspec import Struct
from msgspec.structs import replace

from upstander.times import believable, to_ms, unix_to_ms
from upstander.types import Action, PartialPost, Post, Source, Verdict

FIRST_REVISION = 1

_SAME_MOMENT_MS = 1000  # One of two times may be cut to whole seconds.
_CLOCK_SKEW_MS = 10_000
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
    action: Action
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
    version = Version(revision, post.deleted, sighting.source, sighting.timestamp_ms)
    if known is None:
        return version
    latest = known.version
    # It may be a late copy of the original, or a real edit that does not say which.
    is_unnumbered = post.revision is None and latest.revision > FIRST_REVISION
    if post.deleted or is_unnumbered:
        version = replace(version, revision=max(post.revision or 0, latest.revision))
    is_in_doubt = not post.deleted and (is_unnumbered or isinstance(post, PartialPost))
    if is_in_doubt and _STRENGTH[sighting.verdict.action] <= _STRENGTH[known.action]:
        return None  # It can raise a flag, but never clear one.
    if latest.deleted and not post.deleted and post.revision == latest.revision:
        return None
    return None if is_older(version, latest) else version


def is_older(version: Version, than: Version) -> bool:
    """Orders two records of a post, for the worker and for readers of its events alike.

    A delete outranks whatever came before it. Otherwise the revision decides, and then the place.
    """
    if version.deleted != than.deleted:
        delete, post = (version, than) if version.deleted else (than, version)
        is_unordered = post.revision == delete.revision and not _same_partition(post, delete)
        if is_unordered or _comes_before(post, delete):
            return than.deleted
    if version.revision != than.revision:
        return version.revision < than.revision
    return _comes_before(version, than)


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


def _comes_before(one: Version, other: Version) -> bool:
    """By offset; but those mean nothing across partitions, or once a topic has been made anew."""
    if not _same_partition(one, other):
        return one.timestamp_ms < other.timestamp_ms
    is_much_later = one.timestamp_ms > other.timestamp_ms + _CLOCK_SKEW_MS
    return one.source.offset < other.source.offset and not is_much_later


def _same_partition(one: Version, other: Version) -> bool:
    return (one.source.topic, one.source.partition) == (other.source.topic, other.source.partition)
