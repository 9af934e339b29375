"""Serves /livez, /readyz and /metrics."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Protocol

import prometheus_client
from aiohttp import web

from upstander.errors import OutageError, UpstanderError

_PROBE_TIMEOUT_S = 3


class Service(Protocol):
    """What the health checks need from the worker. A `why_*` method returns None if all is well."""

    def why_stuck(self) -> str | None: ...
    async def why_not_ready(self) -> str | None: ...
    async def update_gauges(self) -> None: ...


@contextlib.asynccontextmanager
async def serve_health(service: Service, host: str, port: int) -> AsyncIterator[None]:
    async def live(_request: web.Request) -> web.Response:
        return _answer(service.why_stuck(), "alive")

    async def ready(_request: web.Request) -> web.Response:
        try:
            return _answer(
                await asyncio.wait_for(service.why_not_ready(), _PROBE_TIMEOUT_S), "ready"
            )
        except TimeoutError:
            return _answer("Kafka or Redis gave no answer in time", "ready")

    async def metrics(_request: web.Request) -> web.Response:
        with contextlib.suppress(OutageError, TimeoutError):  # The last figures are then served.
            await asyncio.wait_for(service.update_gauges(), _PROBE_TIMEOUT_S)
        headers = {"Content-Type": prometheus_client.CONTENT_TYPE_LATEST}
        return web.Response(body=prometheus_client.generate_latest(), headers=headers)

    prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
    app = web.Application()
    app.add_routes(
        [web.get("/livez", live), web.get("/readyz", ready), web.get("/metrics", metrics)]
    )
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


def _answer(problem: str | None, otherwise: str) -> web.Response:
    return web.Response(status=503 if problem else 200, text=f"{problem or otherwise}\n")
