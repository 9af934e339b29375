"""The client's entry points."""

import contextlib
import weakref
from collections.abc import AsyncGenerator, AsyncIterator
from pathlib import Path
from typing import Any, Self

from upstander.client.following import follow
from upstander.client.lookup import Findings, look_up
from upstander.rules.erasures import Subject
from upstander.settings.groups import StoreSettings
from upstander.settings.loading import load
from upstander.state.connection import open_redis
from upstander.state.store import Store
from upstander.types import Alert


class Client:
    """Takes the Kafka and Redis settings as keywords, UPSTANDER_* variables or a TOML file.

    Use it in `async with`, which closes its connections. Failures raise `UpstanderError`.
    """

    def __init__(self, config: Path | str | None = None, **settings: Any) -> None:
        if unknown := settings.keys() - StoreSettings.model_fields.keys():
            raise TypeError(f"there is no setting `{min(unknown)}`")
        self._settings = load(StoreSettings, settings, Path(config) if config else None)
        self._stack = contextlib.AsyncExitStack()
        self._store: Store | None = None
        # Weak, so that asyncio closes a tail as soon as its loop is left, and frees its partitions.
        self._tails: weakref.WeakSet[AsyncGenerator[Alert]] = weakref.WeakSet()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for alerts in list(self._tails):
            await alerts.aclose()
        await self._stack.aclose()

    def tail(
        self, group: str | None = None, *, from_start: bool = True, stop_at_end: bool = False
    ) -> AsyncIterator[Alert]:
        """Events, incidents and erasures as they come, without repeats or overtaken events.

        With a `group`, it resumes where that group stopped and shares the topics with the group's
        other members. An alert counts as handled once the next one is asked for.
        """
        alerts = follow(self._settings, group, from_start, stop_at_end)
        self._tails.add(alerts)
        return alerts

    async def lookup(
        self, *, post: str | None = None, author: str | None = None, target: str | None = None
    ) -> Findings:
        """What stands now for one post, author or target."""
        if self._store is None:
            redis = await self._stack.enter_async_context(open_redis(self._settings))
            self._store = Store(redis, self._settings.retention_days)
        return await look_up(self._store, Subject.one_of(post, author, target))
