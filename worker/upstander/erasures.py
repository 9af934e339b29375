"""Who and what has been erased, known only by digests, and up to when."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from msgspec import Struct

from upstander.errors import UpstanderError
from upstander.events import digest
from upstander.fields import read_id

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


def subjects_of(post_id: str, author_id: str | None, targets: Iterable[str]) -> list[Subject]:
    subjects = [Subject("post", post_id), *(Subject("target", target) for target in targets)]
    return [*subjects, Subject("author", author_id)] if author_id else subjects


class Erasures:
    def __init__(self) -> None:
        self._until_ms: dict[str, int] = {}

    def __bool__(self) -> bool:
        return bool(self._until_ms)

    def add(self, subject_digest: str, erasure: Erasure) -> None:
        known = self._until_ms.get(subject_digest, 0)
        self._until_ms[subject_digest] = max(known, erasure.until_ms)

    def cover(self, subjects: Iterable[Subject], written_ms: int) -> bool:
        """Whether something written at that time about these subjects has since been erased."""
        cut_offs = (self._until_ms.get(subject.digest) for subject in subjects)
        return any(written_ms <= until_ms for until_ms in cut_offs if until_ms is not None)
