"""The `Client` class, which programs use to follow and look up flags and incidents."""

import contextlib
import weakref
from collections.abc import AsyncGenerator, AsyncIterator
from pathlib import Path
from typing import Any, Self

from upstander.client.following import follow
from upstander.client.lookup import Findings, look_up
from upstander.rules.erasures import Subject
from upstander.settings.groups import StoreSettings
from upstander.settings.loading import load_keywords
from upstander.state.database import Database, open_database
from upstander.types import Alert, Expired, Unknown


class Client:
    """Follows and looks up flags and incidents. Use it in `async with`, which closes it.

    Args:
        config: A TOML file of settings.
        **settings: The Kafka and Redis settings. They override UPSTANDER_* variables, which
            override the file.

    Attributes:
        unknown_count: How many `Unknown` messages its `tail` calls have yielded.

    Its calls raise `UpstanderError` if Kafka or Redis cannot be used.
    """

    def __init__(self, config: Path | str | None = None, **settings: Any) -> None:
        self.unknown_count = 0
        self._settings = load_keywords(StoreSettings, settings, config)
        self._stack = contextlib.AsyncExitStack()
        self._database: Database | None = None
        # The references are weak, so that asyncio closes a tail as soon as the caller stops
        # iterating over it. That frees its partitions.
        self._tails: weakref.WeakSet[AsyncGenerator[Alert]] = weakref.WeakSet()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        for alerts in list(self._tails):
            await alerts.aclose()
        await self._stack.aclose()

    def tail(
        self,
        group: str | None = None,
        *,
        from_start: bool = True,
        stop_at_end: bool = False,
        with_expired: bool = False,
    ) -> AsyncIterator[Alert]:
        """Yields messages as they arrive. It drops repeats, and events older than one it yielded.

        Args:
            group: A name under which to resume later, and to share the topics with other readers.
                A message counts as handled once the next one is asked for.
            from_start: Whether a new reader starts with the oldest messages, or with new ones.
            stop_at_end: Whether to stop at the topics' present end, or wait for more.
            with_expired: Whether to yield an `Expired` for each post or incident that expires.

        Yields:
            Each `Event`, `Incident` and `Erased`, and an `Unknown` for any other record.
        """
        alerts = self._tail(follow(self._settings, group, from_start, stop_at_end), with_expired)
        self._tails.add(alerts)
        return alerts

    async def lookup(
        self, *, post: str | None = None, author: str | None = None, target: str | None = None
    ) -> Findings:
        """Returns the current flags and open incidents of one post, one author or one target."""
        if self._database is None:
            self._database = await self._stack.enter_async_context(open_database(self._settings))
        return await look_up(self._database, Subject.one_of(post, author, target))

    async def _tail(
        self, alerts: AsyncGenerator[Alert], with_expired: bool
    ) -> AsyncGenerator[Alert]:
        async with contextlib.aclosing(alerts):
            async for alert in alerts:
                self.unknown_count += isinstance(alert, Unknown)
                if with_expired or not isinstance(alert, Expired):
                    yield alert
