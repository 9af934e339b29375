"""The worker's HTTP port: /livez, /readyz and /metrics."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

import prometheus_client
from aiohttp import web

from upstander.errors import OutageError, UpstanderError

_PROBE_TIMEOUT_S = 3


class Health:
    def __init__(self) -> None:
        self.probe: Callable[[], Awaitable[object]] | None = None
        """Raises OutageError unless Kafka and Redis answer. None until the worker has started."""

    @contextlib.asynccontextmanager
    async def serve(self, host: str, port: int) -> AsyncIterator[None]:
        app = web.Application()
        app.router.add_get("/livez", self._live)
        app.router.add_get("/readyz", self._ready)
        app.router.add_get("/metrics", self._metrics)
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, host, port).start()
            except OSError as error:
                raise UpstanderError(f"cannot serve on http_port {port}: {error}") from error
            yield
        finally:
            await runner.cleanup()

    async def _live(self, _request: web.Request) -> web.Response:
        """A dead agent ends the process, so an answer means that it is alive."""
        return web.Response(text="alive\n")

    async def _ready(self, _request: web.Request) -> web.Response:
        try:
            if self.probe is None:
                raise OutageError("starting")
            await asyncio.wait_for(self.probe(), _PROBE_TIMEOUT_S)
        except (OutageError, TimeoutError) as error:
            return web.Response(status=503, text=f"{str(error) or 'no answer in time'}\n")
        return web.Response(text="ready\n")

    async def _metrics(self, _request: web.Request) -> web.Response:
        headers = {"Content-Type": prometheus_client.CONTENT_TYPE_LATEST}
        return web.Response(body=prometheus_client.generate_latest(), headers=headers)
