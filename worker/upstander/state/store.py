"""Redis as optimistic transactions: read, plan a change in Python, swap it in atomically."""

import itertools
import uuid
from collections.abc import AsyncIterator, Collection, Iterable, Iterator, Sequence
from importlib import resources
from typing import Literal, TypeVar

from msgspec import Struct
from redis.asyncio import Redis

from upstander.state import keys
from upstander.state.connection import call, redis_errors
from upstander.state.losses import ChangeCount
from upstander.times import DAY_MS, now_ms

INDEX_SIZE = 1000

_PENDING_AT_ONCE = 100
_CHUNK = 500

T = TypeVar("T")


class Notice(Struct, frozen=True, gc=False):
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
        self.links: list[tuple[str, str]] = []
        """An index and a member, like `unlinks`."""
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

    def as_tables(self, keep_ms: int) -> list[str | int]:
        """In the order and the layout that swap.lua reads."""
        now, ages = now_ms(), self.ages_ms
        lives = {key: max(keep_ms - age, 1) for key, age in ages.items() if key in self.values}
        times = [now - ages.get(member, 0) for _, member in self.links]
        tables: list[Iterable[Collection[str | int]]] = [
            *((each, each.values()) for each in (self.expected, self.due_ms, self.values, lives)),
            zip(*self.unlinks, strict=True),
            (*zip(*self.links, strict=True), times),
            [self.done],
        ]
        flat: list[str | int] = []
        for columns in map(list, tables):
            flat.append(len(columns[0]) if columns else 0)
            flat += itertools.chain(*columns)
        return flat


def in_chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Redis serves no one else during a change, so a long job is made of short ones."""
    return (items[start : start + _CHUNK] for start in range(0, len(items), _CHUNK))


class Store:
    def __init__(self, client: Redis, retention_days: float) -> None:
        self.keep_ms = max(round(retention_days * DAY_MS), 1)
        self._changes = ChangeCount()
        self._renew_at_ms = 0
        self._client = client
        self._swap = resources.files(__package__).joinpath("swap.lua").read_text("utf-8")

    async def read(self, names: Sequence[str], prefix: str = "") -> dict[str, str]:
        """The values of the names that exist as keys under the prefix."""
        if not names:
            return {}
        with redis_errors("read"):
            found = await call(self._client, "MGET", *[prefix + name for name in names])
        return dict(zip(itertools.compress(names, found), filter(None, found), strict=True))

    async def swap(self, change: Change) -> list[str]:
        """Makes the change and returns nothing, or makes none and returns the keys that differ."""
        script = ("EVAL", self._swap, 2, keys.PENDING, keys.CHANGES)
        tables = change.as_tables(self.keep_ms)
        limits = [self.keep_ms, now_ms() - self.keep_ms, INDEX_SIZE]
        at_least = self._changes.highest
        with redis_errors("write"):
            count, differing = await call(self._client, *script, *limits, *tables)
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
        change.links += [(f"{keys.CHECK}:index", member) for member in "12"]
        cleanup = Change()
        cleanup.put(keys.CHECK, None)
        cleanup.unlinks += change.links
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
