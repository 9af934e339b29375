"""Who and what has been erased, known only by digests, and up to when."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from upstander.decoding.fields import read_id
from upstander.errors import UpstanderError
from upstander.rules.events import digest
from upstander.rules.revisions import Sighting, written_ms
from upstander.times import DAY_MS
from upstander.types import Event

_TIME_ZONE_DOUBT_MS = 2 * DAY_MS

Kind = Literal["post", "author", "target"]


class Subject(NamedTuple):
    kind: Kind
    id: str

    @classmethod
    def one_of(cls, post: str | None, author: str | None, target: str | None) -> "Subject":
        """Ids are read as a post's are, so a number or an over-long id finds its match."""
        kinds: tuple[Kind, ...] = get_args(Kind)
        ids = zip(kinds, map(read_id, (post, author, target)), strict=True)
        given = [cls(kind, identifier) for kind, identifier in ids if identifier]
        if len(given) != 1:
            raise UpstanderError("give exactly one of post, author and target")
        return given[0]

    @property
    def digest(self) -> str:
        return digest(self.kind, self.id)


class Erasure(Struct, frozen=True):
    """One message on the erasures topic. Its key is the subject's digest."""

    schema: Literal[1]
    until_ms: int
    revision: int = 0
    """For a post: the latest that it had, which stays erased whenever it is sent."""


def subjects_of(post_id: str, author_id: str | None, targets: Iterable[str]) -> list[Subject]:
    subjects = [Subject("post", post_id), *(Subject("target", target) for target in targets)]
    return [*subjects, Subject("author", author_id)] if author_id else subjects


def subjects_in(event: Event) -> list[Subject]:
    return subjects_of(event.post_id, event.author_id, event.targets)


class Erasures:
    def __init__(self) -> None:
        self._by_digest: dict[str, Erasure] = {}

    def __bool__(self) -> bool:
        return bool(self._by_digest)

    def add(self, subject_digest: str, erasure: Erasure) -> None:
        known = self._by_digest.get(subject_digest, erasure)
        until_ms, revision = (
            max(known.until_ms, erasure.until_ms),
            max(known.revision, erasure.revision),
        )
        self._by_digest[subject_digest] = Erasure(1, until_ms, revision)

    def cover_sighting(self, sighting: Sighting, targets: Iterable[str]) -> bool:
        """Whether an erasure covers it.

        `created_at` may be a bare date or a local time. So for an author or a target, it is trusted
        only if it is two days or more before the record's timestamp.
        """
        post, written = sighting.post, written_ms(sighting)
        if self.cover([Subject("post", sighting.post_id)], written, post.revision):
            return True
        if sighting.timestamp_ms - written < _TIME_ZONE_DOUBT_MS:
            written = sighting.timestamp_ms
        return self.cover(subjects_of(sighting.post_id, post.author_id, targets), written)

    def cover(self, subjects: Iterable[Subject], at_ms: int, revision: int | None = None) -> bool:
        """Whether something written at that time about these subjects has since been erased."""
        found = filter(None, (self._by_digest.get(subject.digest) for subject in subjects))
        return any(at_ms <= each.until_ms or 0 < (revision or 0) <= each.revision for each in found)
