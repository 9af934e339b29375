"""Records a batch's verdicts: new flags, retractions, and the incidents that follow from them."""

import asyncio
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from upstander.monitoring.metrics import SKIPS
from upstander.rules.events import EventWriter
from upstander.rules.incidents.rules import Scope
from upstander.rules.revisions import Sighting, Standing, accept
from upstander.state import flags, keys
from upstander.state.casebook import CaseEdit, edits_for
from upstander.state.codecs import HeldBack, dump, load_pending, load_standing
from upstander.state.opening import Sinks
from upstander.state.store import Change, Notice


class Sightings(NamedTuple):
    """A batch of posts, in order."""

    post_ids: Sequence[str]
    notable: set[str]
    """The ids that are reported, edited or deleted. Others matter only if Redis knows them."""
    pick: Callable[[Sequence[int]], list[Sighting]]


class Ledger:
    def __init__(self, sinks: Sinks, writer: EventWriter) -> None:
        self._sinks = sinks
        self._writer = writer
        self.turn = asyncio.Lock()
        """Held while writing. A replica that overtook itself would publish events twice."""

    async def record(self, batch: Sightings) -> None:
        """Returns once Redis and Kafka have acknowledged all that the batch changes."""
        attempts = itertools.count()

        async def plan(change: Change) -> None:
            if next(attempts):  # The marker may be why the last attempt was turned down.
                await self._sinks.watch.refresh()
            await self._plan(batch, change)

        async with self.turn:
            await self._sinks.outbox.apply(plan)

    async def catch_up(self, due_by_ms: int) -> None:
        """Finishes what other replicas left unsent, and tells growth that was held back."""
        await self._sinks.retry(self._sinks.watch.refresh)
        while await self._finish_some(due_by_ms):
            pass

    async def _finish_some(self, due_by_ms: int) -> bool:
        sinks, held_back = self._sinks, {}
        async with self.turn:
            entries = await sinks.retry(lambda: sinks.store.pending(due_by_ms))
            for entry in entries:
                if isinstance(pending := load_pending(entry), HeldBack):
                    held_back[entry] = pending.scope
                else:
                    await sinks.outbox.finish(entry, pending)
            await sinks.outbox.apply(functools.partial(self._plan_updates, held_back))
        return bool(entries)

    async def _plan_updates(self, held_back: dict[str, Scope], change: Change) -> None:
        change.done += held_back
        edits = {scope: CaseEdit() for scope in held_back.values()}
        await self._sinks.casebook.stage(change, edits, at_once=True)

    async def _plan(self, batch: Sightings, change: Change) -> None:
        stored = await self._sinks.store.read(batch.post_ids, keys.POST)
        concerned = batch.notable | stored.keys()
        if not concerned:
            return
        change.expect(keys.MARKER, self._sinks.watch.marker)
        before = {post_id: load_standing(state) for post_id, state in stored.items()}
        after: dict[str, tuple[Standing, str | None]] = {}
        places = itertools.compress(itertools.count(), map(concerned.__contains__, batch.post_ids))
        for sighting in batch.pick(list(places)):
            post_id = sighting.post_id
            known = after[post_id][0] if post_id in after else before.get(post_id)
            if outcome := self._advance(known, sighting, change.notices):
                after[post_id] = outcome
        moves = []
        for post_id, (standing, flag) in after.items():
            moves.append(flags.Move(post_id, before.get(post_id), standing))
            change.expect(keys.POST + post_id, stored.get(post_id))
            flags.stage(change, moves[-1], flag)
        await self._sinks.casebook.stage(change, edits_for(moves))

    def _advance(
        self, known: Standing | None, sighting: Sighting, notices: list[Notice]
    ) -> tuple[Standing, str | None] | None:
        """The post's new standing and flag, if the sighting changes it. Adds its event, if any."""
        version = accept(known, sighting)
        if version is None or self._is_erased(sighting):
            SKIPS.labels("erased" if version else "stale").inc()
            return None
        if sighting.verdict.action == "allow" and (known is None or known.action == "allow"):
            if known and known.retraction and known.version == version:  # A replay after a crash.
                notices.append(Notice("post", sighting.post_id, known.retraction))
            return (replace(known, version=version) if known else Standing(version, "allow")), None
        event = self._writer.write(sighting, version.revision, known)
        payload = dump(event)
        notices.append(Notice("post", sighting.post_id, payload))
        standing = flags.standing_after(event, payload, version)
        return standing, None if standing.retraction else payload

    def _is_erased(self, sighting: Sighting) -> bool:
        erasures, post = self._sinks.watch.erasures, sighting.post
        if not erasures:
            return False
        targets = filter(None, (post.target_id, *self._writer.mentions(post.text)))
        return erasures.cover_sighting(sighting, targets)
