"""Spots a mapping that does not fit its topic. No flags would otherwise look like good news."""

from collections import Counter
from collections.abc import Sequence

from upstander.decoding.decoder import Layout, Outcome
from upstander.types import Fault, Post, Skip

SAMPLE_SIZE = 200

# Many real posts lack the others: a top-level post has no target, and an unedited one no revision.
_ALWAYS_THERE = ("id", "author_id", "created_at")


def mapping_problems(layout: Layout, sample: Sequence[Outcome]) -> list[str]:
    """What the sample shows to be wrong, in words that name the setting to change."""
    posts = [outcome for outcome in sample if isinstance(outcome, Post) and not outcome.deleted]
    faults = Counter(outcome.detail for outcome in sample if isinstance(outcome, Fault))
    if faults.total() > len(posts):
        cause = faults.most_common(1)[0][0]
        return [
            f"{faults.total()} of {len(sample)} records are not posts ({cause}): "
            "check value_format, text_field and filter"
        ]
    marks_deletes = layout.deleted_when or "deleted" in layout.paths
    deletes = sum(isinstance(outcome, Post) for outcome in sample)
    if not posts and marks_deletes and 2 * deletes > len(sample):
        return ["every post is read as a delete: check deleted_when and deleted_field"]
    if not posts:
        all_filtered = layout.filter and set(sample) == {Skip("filtered")}
        return [f"all {len(sample)} records were skipped: check filter"] if all_filtered else []
    if not any(post.text.strip() for post in posts):
        return [f"all {len(posts)} posts have empty text: check text_field"]
    if layout.value_format == "text" and all(post.text.startswith('{"') for post in posts):
        return [f"all {len(posts)} values look like JSON: check value_format"]
    return [
        f"none of {len(posts)} posts has `{layout.paths[field]}`: check {field}_field"
        for field in absent_fields(layout, posts)
        if field in _ALWAYS_THERE
    ]


def absent_fields(layout: Layout, posts: Sequence[Post]) -> list[str]:
    """The fields that have a path of their own, and that none of the posts has."""
    return [field for field in layout.paths if all(getattr(post, field) is None for post in posts)]
