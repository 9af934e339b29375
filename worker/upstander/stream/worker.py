"""The worker's life: wait for Kafka and Redis, run the agent, stop without losing anything."""

import asyncio
import contextlib
import gc
from collections import Counter
from collections.abc import AsyncIterable

from upstander.errors import AccessError
from upstander.http.health import Health
from upstander.kafka.rights import worker_rights
from upstander.kafka.topics import describe, ensure_topics
from upstander.monitoring import retrying
from upstander.monitoring.metrics import MODEL, log
from upstander.scoring.moderator import Moderator
from upstander.settings.groups import Settings
from upstander.state import keys
from upstander.state.audit import compare_with_redis
from upstander.state.opening import Sinks, open_sinks
from upstander.stream.member import Member
from upstander.stream.pipeline import Pipeline
from upstander.stream.transport import Batch, BatchApp
from upstander.times import now_ms

_CATCH_UP_INTERVAL_S = 1
_REPORT_INTERVAL_S = 10


class Worker:
    def __init__(self, settings: Settings, moderator: Moderator) -> None:
        self.member = Member(settings, lambda: min(settings.max_batch_size, moderator.batch_size()))
        self.totals: Counter[str] = Counter()
        """Records by what became of them."""
        self._settings = settings
        self._moderator = moderator
        self._health = Health(self.member, settings.stuck_after_ms)

    async def run(self) -> None:
        """Runs until it is cancelled, then finishes its batch, commits and leaves the group.

        Outages are waited out. Any other error is raised, with the batch in hand uncommitted.
        """
        settings = self._settings
        log.info("starting", model=self._moderator.describe(), brokers=settings.brokers)
        MODEL.labels(self._moderator.model, self._moderator.classifier.device).set(1)
        async with contextlib.AsyncExitStack() as stack:
            if settings.http_port:
                await stack.enter_async_context(
                    self._health.serve(settings.http_host, settings.http_port)
                )
            sinks = await retrying.forever(lambda: self._connect(stack), starting=True)
            pipeline = Pipeline(settings, self._moderator, sinks)
            self.totals = pipeline.tally.totals
            stack.callback(pipeline.tally.report)
            self._health.probe = lambda: self._probe(sinks)
            gc.freeze()  # What is loaded stays, so no collection need look at it.
            await self._serve(pipeline)

    async def _connect(self, stack: contextlib.AsyncExitStack) -> Sinks:
        settings = self._settings
        async with contextlib.AsyncExitStack() as attempt:
            sinks = await attempt.enter_async_context(open_sinks(settings, retrying.forever))
            await ensure_topics(settings, settings.posts_topics)
            rights = await worker_rights(settings, settings.group)
            if lacking := [right for right, granted in rights.items() if not granted]:
                raise AccessError(f"Kafka: these rights are missing: {'; '.join(lacking)}")
            await compare_with_redis(sinks)
            stack.push_async_exit(attempt.pop_all())
        return sinks

    async def _serve(self, pipeline: Pipeline) -> None:
        app = BatchApp("upstander", self.member, self._settings.posts_topics[0])

        @app.agent(app.batches)
        async def moderate(batches: AsyncIterable[Batch]) -> None:
            async for batch in batches:
                with app.failing_on_error():
                    await pipeline.handle(batch.records)
                    batch.done()

        chores = [asyncio.create_task(each) for each in (_catch_up(pipeline), _report(pipeline))]
        try:
            await app.start()
            ended, _ = await asyncio.wait([app.failure, *chores], return_when="FIRST_COMPLETED")
            ended.pop().result()
        except asyncio.CancelledError:
            await self._finish(pipeline)
            raise
        finally:
            for chore in chores:
                chore.cancel()
            await app.stop()

    async def _finish(self, pipeline: Pipeline) -> None:
        try:
            async with asyncio.timeout(self._settings.shutdown_grace_ms / 1000):
                await self.member.finish()
                await pipeline.ledger.turn.acquire()
        except TimeoutError:
            log.warning("stopping with a batch unfinished; it will be read again")

    async def _probe(self, sinks: Sinks) -> None:
        await sinks.store.read([keys.MARKER])
        await describe(self._settings, [])


async def _catch_up(pipeline: Pipeline) -> None:
    while True:
        await pipeline.ledger.catch_up(due_by_ms=now_ms())
        await asyncio.sleep(_CATCH_UP_INTERVAL_S)


async def _report(pipeline: Pipeline) -> None:
    while True:
        await asyncio.sleep(_REPORT_INTERVAL_S)
        pipeline.tally.report()
