"""The client's entry points."""

import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, Self

from upstander.client.following import Message, follow
from upstander.client.lookup import Findings, look_up
from upstander.connections.redis import open_redis
from upstander.erasures import Subject
from upstander.settings.groups import StoreSettings
from upstander.settings.loading import load
from upstander.sinks.store import Store


class Client:
    """Takes the worker's settings as keywords, UPSTANDER_* variables or a TOML file.

    Use it in `async with`, which closes its connections. Failures raise `UpstanderError`.
    """

    def __init__(self, config: Path | str | None = None, **settings: Any) -> None:
        if unknown := settings.keys() - StoreSettings.model_fields.keys():
            raise TypeError(f"there is no setting `{min(unknown)}`")
        self._settings = load(StoreSettings, settings, Path(config) if config else None)
        self._stack = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        redis = await self._stack.enter_async_context(open_redis(self._settings))
        self._store = Store(redis, self._settings.retention_days)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def tail(
        self, group: str | None = None, *, from_start: bool = True, stop_at_end: bool = False
    ) -> AsyncIterator[Message]:
        """Events, incidents and erasures as they come, without repeats or overtaken events.

        With a `group`, it resumes where that group stopped and shares the topics with the group's
        other members. A message counts as handled once the next one is asked for.
        """
        messages = follow(self._settings, group, from_start, stop_at_end)
        self._stack.push_async_callback(messages.aclose)
        return messages

    async def lookup(
        self, *, post: str | None = None, author: str | None = None, target: str | None = None
    ) -> Findings:
        """What stands now for one post, author or target."""
        return await look_up(self._store, Subject.one_of(post, author, target))
