"""Redis as optimistic transactions: read, plan a change in Python, swap it in atomically.

Each call packs its arguments into one string, since the client spends more on sending an
argument than Redis spends on a key.
"""

import uuid
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from importlib import resources
from typing import Literal, NamedTuple, TypeVar

import msgspec
from redis.asyncio import Redis

from upstander.connections.redis import redis_errors
from upstander.sinks import keys
from upstander.sinks.losses import ChangeCount
from upstander.times import DAY_MS, now_ms

INDEX_SIZE = 1000

_PENDING_AT_ONCE = 100
_CHUNK = 500

T = TypeVar("T")


class Notice(NamedTuple):
    """An event to publish about a post or an incident. No payload makes it a tombstone."""

    kind: Literal["post", "incident"]
    id: str
    payload: str | None


class Change:
    """Writes that happen together, and only if the keys they were planned on are as they were."""

    def __init__(self) -> None:
        self.expected: dict[str, str] = {}
        self.values: dict[str, str] = {}
        self.ages_ms: dict[str, int] = {}
        """For keys and index members that are restored, how long ago they were written."""
        self.links: defaultdict[str, list[str]] = defaultdict(list)
        self.unlinks: list[tuple[str, str]] = []
        self.due_ms: dict[str, int] = {}
        """Entries for the pending set, and when each must be looked at."""
        self.done: list[str] = []
        """Entries to take out of the pending set."""
        self.notices: list[Notice] = []

    def expect(self, key: str, value: str | None) -> None:
        self.expected[key] = value or ""

    def put(self, key: str, value: str | None) -> None:
        """None deletes the key."""
        self.values[key] = value or ""


def in_chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Redis serves no one else during a change, so a long job is made of short ones."""
    return (items[start : start + _CHUNK] for start in range(0, len(items), _CHUNK))


class Store:
    def __init__(self, client: Redis, retention_days: float) -> None:
        self.keep_ms = max(round(retention_days * DAY_MS), 1)
        self._changes = ChangeCount()
        self._renew_at_ms = 0
        self._client = client
        self._read, self._swap = (
            client.register_script(resources.files(__package__).joinpath(name).read_text("utf-8"))
            for name in ("read.lua", "swap.lua")
        )

    async def read(self, names: Sequence[str], prefix: str = "") -> dict[str, str]:
        """The values of the names that exist as keys under the prefix."""
        if not names:
            return {}
        with redis_errors("read"):
            found = await self._read(args=[prefix, msgspec.msgpack.encode(names)])
        return dict(zip(found[::2], found[1::2], strict=True))

    async def swap(self, change: Change) -> list[str]:
        """Makes the change and returns nothing, or makes none and returns the keys that differ."""
        parts = (change.expected, change.values, change.ages_ms, change.links, change.unlinks)
        packed = msgspec.msgpack.encode((*parts, change.due_ms, change.done))
        at_least = self._changes.highest
        with redis_errors("write"):
            count, differing = await self._swap(
                [keys.PENDING, keys.CHANGES],
                [now_ms(), self.keep_ms, INDEX_SIZE, packed],
            )
        self._changes.note(count, at_least)
        if not differing:
            self._changes.note(count + 1, at_least=0)
        return list(differing)

    async def marker(self) -> str | None:
        """Also keeps the marker and the count alive, or an idle month would look like a loss."""
        if now_ms() >= self._renew_at_ms:
            with redis_errors("write"):
                for key in (keys.MARKER, keys.CHANGES):
                    await self._client.pexpire(key, self.keep_ms)
            self._renew_at_ms = now_ms() + self.keep_ms // 4
        at_least = self._changes.highest
        found = await self.read([keys.MARKER, keys.CHANGES])
        self._changes.note(int(found.get(keys.CHANGES, 0)), at_least)
        return found.get(keys.MARKER)

    async def try_out(self) -> None:
        """Raises unless every kind of write works. It leaves only the count of changes."""
        change = Change()
        change.put(keys.CHECK, "1")
        change.links[f"{keys.CHECK}:index"] += ["1", "2"]
        cleanup = Change()
        cleanup.put(keys.CHECK, None)
        cleanup.unlinks += [
            (index, each) for index, members in change.links.items() for each in members
        ]
        await self.swap(change)
        await self.read([keys.CHECK])
        await self.swap(cleanup)

    async def renew_marker(self, only_if_missing: bool = False) -> None:
        with redis_errors("write"):
            await self._client.set(
                keys.MARKER, uuid.uuid4().hex, px=self.keep_ms, nx=only_if_missing
            )

    async def pending(self, due_by_ms: int) -> list[str]:
        with redis_errors("read"):
            entries = await self._client.zrangebyscore(
                keys.PENDING, "-inf", due_by_ms, start=0, num=_PENDING_AT_ONCE
            )
        return list(map(str, entries))

    async def linked(self, indexes: list[str]) -> list[str]:
        """The ids in any of the indexes."""
        with redis_errors("read"):
            return list(map(str, await self._client.zunion(indexes))) if indexes else []

    async def scan(self, prefix: str) -> AsyncIterator[tuple[str, str]]:
        """Every name under the prefix, with its value. A name may come twice."""
        cursor = None
        while cursor != 0:
            with redis_errors("scan"):
                cursor, found = await self._client.scan(cursor or 0, f"{prefix}*", count=1000)
            names = [str(key).removeprefix(prefix) for key in found]
            for item in (await self.read(names, prefix)).items():
                yield item
