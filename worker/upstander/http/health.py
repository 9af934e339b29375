"""The worker's HTTP port: /livez, /readyz and /metrics."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable

import prometheus_client
from aiohttp import web

from upstander.errors import OutageError, UpstanderError
from upstander.monitoring import metrics as telemetry
from upstander.monitoring.retrying import LAST_OUTAGE
from upstander.stream.member import Member
from upstander.times import believable, now_ms

_PROBE_TIMEOUT_S = 3


class Health:
    def __init__(self, member: Member, stuck_after_ms: int) -> None:
        self._member = member
        self._stuck_after_s = stuck_after_ms / 1000
        self.probe: Callable[[], Awaitable[object]] | None = None
        """Raises OutageError unless Kafka and Redis answer. None until the worker has started."""

    @contextlib.asynccontextmanager
    async def serve(self, host: str, port: int) -> AsyncIterator[None]:
        prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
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
        """A dead agent ends the process. One that waits for its group or an outage is alive."""
        member = self._member
        quiet_s = time.monotonic() - max(member.turned_at, LAST_OUTAGE.at)
        if (member.in_hand or member.has_joined.is_set()) and quiet_s > self._stuck_after_s:
            return web.Response(status=503, text=f"stuck for {quiet_s:.0f} s\n")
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
        times = filter(None, (believable(record.timestamp) for record in self._member.in_hand.bare))
        now = now_ms()
        telemetry.OLDEST_UNSCORED.set(max(now - min(times, default=now), 0) / 1000)
        with contextlib.suppress(OutageError, TimeoutError):  # The last figures stand.
            lag, paused = await asyncio.wait_for(self._member.backlog(), _PROBE_TIMEOUT_S)
            telemetry.LAG.set(lag)
            telemetry.PAUSED.set(paused)
        headers = {"Content-Type": prometheus_client.CONTENT_TYPE_LATEST}
        return web.Response(body=prometheus_client.generate_latest(), headers=headers)
