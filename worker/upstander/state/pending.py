"""The entries of the pending set: work that any replica finishes once it is due."""

import msgspec
from msgspec import Struct

from upstander.rules.incidents.windows import Scope
from upstander.state.database import Database

_ENTRIES_AT_ONCE = 100


class UnsentEvents(Struct, frozen=True, tag="Unsent"):
    """Posts and incidents whose latest event Kafka may not have. `token` keeps entries apart."""

    token: str
    posts: list[str]
    incidents: list[str]


class HeldBackUpdate(Struct, frozen=True, tag="HeldBack"):
    """A case whose incident has grown since its latest event."""

    scope: Scope


load_entry = msgspec.json.Decoder(UnsentEvents | HeldBackUpdate).decode


async def due_entries(database: Database, due_by_ms: int) -> list[str]:
    """Returns the oldest few of the entries that are due by then."""
    query = database.keys.pending, "-inf", due_by_ms, "LIMIT", 0, _ENTRIES_AT_ONCE
    return list(await database.call("read", "ZRANGEBYSCORE", *query))
