"""The values that cross boundaries. docs/formats.md describes those that go on the wire."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, Protocol

from msgspec import Meta, Struct

MAX_ID_CHARS = 512
MAX_REVISION = 2**63 - 1
SCORE_DECIMALS = 4
MAX_BATCH_TEXTS = 20_000
"""A larger batch would cost no less for each text."""

Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_CHARS)]
Revision = Annotated[int, Meta(ge=0, le=MAX_REVISION)]
Action = Literal["allow", "review", "flag"]
SkipReason = Literal["filtered", "text_unchanged", "delete_without_id"]
FaultReason = Literal[
    "too_large", "too_deep", "not_json", "not_an_object", "no_text", "bad_text", "model_error"
]
LogFormat = Literal["auto", "json", "console"]
Headers = Sequence[tuple[str, bytes | None]]


class BareRecord(Protocol):
    """A Kafka record, as it lies in its partition."""

    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Headers


class Record(BareRecord, Protocol):
    topic: str
    partition: int


class Post(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a platform asks us to moderate. A deleted post's text is empty."""

    text: str
    id: Id | None = None
    author_id: Id | None = None
    target_id: Id | None = None
    thread_id: Id | None = None
    created_at: Annotated[datetime, Meta(tz=True)] | None = None
    revision: Revision | None = None
    deleted: bool = False


class PartialPost(Post, frozen=True):
    """An edit that carries only some of the text: it can raise a flag, but never clear one."""


class Skip(Struct, frozen=True):
    """A record that is readable, but is nothing to moderate."""

    reason: SkipReason


class Fault(Struct, frozen=True):
    """Why a record or a row is not a post. The detail never quotes the input."""

    reason: FaultReason
    detail: str


class Verdict(Struct, frozen=True, omit_defaults=True, gc=False):
    action: Action
    score: float
    categories: dict[str, float]
    evidence: tuple[tuple[int, int], ...]
    unreadable: bool = False


class Source(Struct, frozen=True, gc=False):
    """Where in Kafka a record lies."""

    topic: str
    partition: int
    offset: int


class Event(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One message on the flags topic."""

    schema: Literal[1]
    event_id: str
    post_id: str
    revision: int
    action: Literal["flag", "review", "retract"]
    score: float
    categories: dict[str, float]
    evidence: tuple[tuple[int, int], ...]
    author_id: str | None
    target_id: str | None
    thread_id: str | None
    created_at: datetime | None
    received_at: datetime
    counted_at: datetime
    model: str
    source: Source
    deleted: bool = False
    mentions: tuple[str, ...] = ()
    text: str | None = None

    @property
    def targets(self) -> tuple[str, ...]:
        """Everyone that the post is aimed at."""
        if self.target_id is None or self.target_id in self.mentions:
            return self.mentions
        return self.target_id, *self.mentions


IncidentKind = Literal["repeat_harassment", "pile_on"]


class Incident(Struct, frozen=True, kw_only=True):
    """One message on the incidents topic."""

    schema: Literal[1]
    event_id: str
    incident_id: str
    version: int
    status: Literal["open", "withdrawn"]
    kind: IncidentKind
    target_id: str
    author_count: int
    post_count: int
    author_ids: tuple[str, ...]
    post_ids: tuple[str, ...]
    first_at: datetime
    last_at: datetime


class Erased(Struct, frozen=True):
    """A tombstone on the flags or the incidents topic: delete what you hold about this id."""

    erased: Literal["post", "incident"]
    id: str


Alert = Event | Incident | Erased
"""Any message on the flags or the incidents topic."""
