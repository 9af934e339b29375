"""Random histories of posts, and what a simple model says should come of them."""

from typing import NamedTuple

from hypothesis import strategies as st

from tests.support.posts import ABUSIVE, CLEAN, at


class History(NamedTuple):
    records: list
    """Pairs of a post and a partition, in any order, some of them twice."""
    flagged: list
    """The posts whose last revision is abusive."""
    counted: list
    """The posts with any abusive revision."""


@st.composite
def histories(draw):
    records, flagged, counted = [], [], []
    for number in range(draw(st.integers(8, 25))):
        post = {
            "id": f"p{number}",
            "author_id": f"a{draw(st.integers(0, 6))}",
            "target_id": draw(st.sampled_from(["t", "t", "t", "u"])),
            "created_at": at(draw(st.integers(0, 90) | st.integers(0, 3000))),
        }
        texts = draw(st.lists(st.sampled_from([ABUSIVE, ABUSIVE, CLEAN]), min_size=1, max_size=3))
        versions = [post | {"text": text, "revision": n} for n, text in enumerate(texts, 1)]
        if draw(st.integers(0, 5)) == 5:
            versions.append({"id": post["id"], "revision": len(texts), "deleted": True})
        elif texts[-1] == ABUSIVE:
            flagged.append(versions[-1])
        if ABUSIVE in texts:
            counted.append(post)
        for version in versions:
            partitions = draw(st.lists(st.integers(0, 3), min_size=1, max_size=2))
            records += [(version, partition) for partition in partitions]
    return History(draw(st.permutations(records)), flagged, counted)
