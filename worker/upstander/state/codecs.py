"""The JSON of what is kept in Redis and published to Kafka."""

import msgspec
from msgspec import Struct

from upstander.rules.incidents.case import Case
from upstander.rules.incidents.rules import Scope
from upstander.rules.revisions import Standing
from upstander.types import Event, Incident


class Unsent(Struct, frozen=True, tag=True):
    """Posts and incidents whose latest event Kafka may not have. `token` keeps entries apart."""

    token: str
    posts: list[str]
    incidents: list[str]


class HeldBack(Struct, frozen=True, tag=True):
    """A case with growth that has not been told yet."""

    scope: Scope


_encode = msgspec.json.Encoder().encode

load_standing = msgspec.json.Decoder(Standing).decode
load_case = msgspec.json.Decoder(Case).decode
load_event = msgspec.json.Decoder(Event).decode
load_incident = msgspec.json.Decoder(Incident).decode
load_pending = msgspec.json.Decoder(Unsent | HeldBack).decode


def dump(value: Struct) -> str:
    return _encode(value).decode()
