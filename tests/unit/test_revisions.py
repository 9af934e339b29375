"""Which of a post's records counts."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from upstander.rules.revisions import (
    PostState,
    ScoredPost,
    must_be_remembered,
    next_version,
    written_ms,
)
from upstander.times import to_ms
from upstander.types import PartialPost, Post, Source, Verdict


def record(
    revision=None, offset=10, *, partition=0, at=1000, kind=Post, action="flag", deleted=False
):
    post = kind("", "p", revision=revision, deleted=deleted)
    return ScoredPost("p", post, Verdict(action, 0, {}, ()), Source("posts", partition, offset), at)


@pytest.mark.parametrize(
    ("earlier", "later", "revision"),
    [
        (record(2), record(3, offset=0, partition=1, at=0), 3),
        (record(2), record(1, offset=11, at=2000), None),
        (record(2), record(2), 2),
        (record(), record(offset=11, at=0), 1),
        (record(), record(offset=9), None),
        (record(4), record(offset=11, action="allow"), None),
        (record(4, action="allow"), record(offset=11), 4),
        (record(deleted=True), record(7, offset=9), None),
        (record(deleted=True), record(offset=9, at=1050), None),
        (record(), record(offset=0, at=20_000), 1),
        (record(), record(offset=0, partition=1, at=2000), 1),
        (record(), record(offset=99, partition=1, at=0), None),
        (record(3), record(1, offset=11, deleted=True), 3),
        (record(3), record(partition=1, at=0, deleted=True), 3),
        (record(3, deleted=True), record(3, offset=11), None),
        (record(3, deleted=True), record(4, offset=11), 4),
        (record(2, deleted=True), record(offset=11), None),
        (record(deleted=True), record(offset=11), 1),
        (record(), record(offset=9, deleted=True), None),
        (record(), record(offset=11, kind=PartialPost, action="allow"), None),
        (record(action="review"), record(offset=11, kind=PartialPost), 1),
    ],
    ids=[
        "a higher revision wins from anywhere",
        "a lower one never does",
        "a replay is accepted",
        "without revisions the later offset wins",
        "and the earlier loses",
        "a record without a revision never clears a later revision's flag",
        "but can raise one over it",
        "a tombstone outranks a revision that it never saw",
        "whatever small skew their clocks have",
        "a topic made anew starts its offsets again",
        "across partitions the later timestamp wins",
        "and the earlier loses too",
        "a delete outranks the revisions before it",
        "from any partition",
        "a late copy does not undo a delete",
        "a higher revision does",
        "a copy of the unnumbered original does not",
        "but a new post does, where there are no revisions",
        "a replayed delete does not remove what came after",
        "part of a text never clears a flag",
        "but can raise one",
    ],
)
def test_next_version(earlier, later, revision):
    version = next_version(PostState(next_version(None, earlier), earlier.verdict.action), later)
    assert (version and version.revision) == revision


def test_a_time_as_the_revision_marks_an_edit_only_when_it_is_later_than_the_creation():
    created = datetime(2026, 3, 1, tzinfo=UTC)
    times = [to_ms(created), to_ms(created) // 1000, to_ms(created) + 60_000]
    posts = [Post("", created_at=created, revision=time) for time in times]
    assert [must_be_remembered(post) for post in posts] == [False, False, True]
    resent = replace(record(at=2 * 10**12), post=posts[2])
    assert written_ms(resent) == times[2]
