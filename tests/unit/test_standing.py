"""Which of a post's records counts."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from upstander.rules.revisions import Sighting, Standing, accept, leaves_a_trace, written_ms
from upstander.times import to_ms
from upstander.types import PartialPost, Post, Source, Verdict


def sighting(
    revision=None, offset=10, *, partition=0, at=1000, kind=Post, action="flag", deleted=False
):
    post = kind("", "p", revision=revision, deleted=deleted)
    return Sighting("p", post, Verdict(action, 0, {}, ()), Source("posts", partition, offset), at)


@pytest.mark.parametrize(
    ("earlier", "later", "revision"),
    [
        (sighting(2), sighting(3, offset=0, partition=1, at=0), 3),
        (sighting(2), sighting(1, offset=11, at=2000), None),
        (sighting(2), sighting(2), 2),
        (sighting(), sighting(offset=11, at=0), 1),
        (sighting(), sighting(offset=9), None),
        (sighting(4), sighting(offset=11, action="allow"), None),
        (sighting(4, action="allow"), sighting(offset=11), 4),
        (sighting(deleted=True), sighting(7, offset=9), None),
        (sighting(deleted=True), sighting(offset=9, at=1050), None),
        (sighting(), sighting(offset=0, at=20_000), 1),
        (sighting(), sighting(offset=0, partition=1, at=2000), 1),
        (sighting(), sighting(offset=99, partition=1, at=0), None),
        (sighting(3), sighting(1, offset=11, deleted=True), 3),
        (sighting(3), sighting(partition=1, at=0, deleted=True), 3),
        (sighting(3, deleted=True), sighting(3, offset=11), None),
        (sighting(3, deleted=True), sighting(4, offset=11), 4),
        (sighting(deleted=True), sighting(offset=11), 1),
        (sighting(), sighting(offset=9, deleted=True), None),
        (sighting(), sighting(offset=11, kind=PartialPost, action="allow"), None),
        (sighting(action="review"), sighting(offset=11, kind=PartialPost), 1),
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
        "and so does a new post without revisions",
        "a replayed delete does not remove what came after",
        "part of a text never clears a flag",
        "but can raise one",
    ],
)
def test_accept(earlier, later, revision):
    version = accept(Standing(accept(None, earlier), earlier.verdict.action), later)
    assert (version and version.revision) == revision


def test_a_time_as_the_revision_marks_an_edit_only_when_it_is_later_than_the_creation():
    created = datetime(2026, 3, 1, tzinfo=UTC)
    times = [to_ms(created), to_ms(created) // 1000, to_ms(created) + 60_000]
    posts = [Post("", created_at=created, revision=time) for time in times]
    assert [leaves_a_trace(post) for post in posts] == [False, False, True]
    resent = replace(sighting(at=2 * 10**12), post=posts[2])
    assert written_ms(resent) == times[2]
