"""Words a sighting as an event for the flags topic."""

import hashlib
import itertools
import re
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple, replace

from upstander.rules.revisions import Sighting, Standing, Version
from upstander.times import believable, from_ms
from upstander.types import Event

_MAX_TEXT_CHARS = 10_000
_MAX_MENTIONS = 10
_MENTION = re.compile(r"(?<![\w@/])@(\w(?:[\w.-]{0,98}\w)?(?:@\w[\w.-]{0,98}\w)?)")


class EventWriter(Struct, frozen=True):
    model: str
    include_text: bool = False
    targets_from_mentions: bool = False

    def write(self, sighting: Sighting, revision: int, known: Standing | None) -> Event:
        """What an edit or a delete leaves out is taken from what was known of the post."""
        post, verdict, source = sighting.post, sighting.verdict, sighting.source
        action: Literal["flag", "review", "retract"]
        action = "retract" if verdict.action == "allow" else verdict.action
        mentions = self.mentions(post.text)
        earlier = known.targets if known and (action == "retract" or not mentions) else ()
        counted_ms = (
            believable(post.created_at)
            or (known.counted_ms if known else None)
            or sighting.timestamp_ms
        )
        return Event(
            schema=1,
            event_id=digest(sighting.post_id, *astuple(source), action, self.model),
            post_id=sighting.post_id,
            revision=revision,
            action=action,
            score=verdict.score,
            categories=verdict.categories,
            evidence=verdict.evidence,
            author_id=post.author_id or (known.author_id if known else None),
            target_id=post.target_id or next(iter(earlier or mentions), None),
            thread_id=post.thread_id,
            created_at=post.created_at,
            received_at=from_ms(sighting.timestamp_ms),
            counted_at=from_ms(counted_ms),
            model=self.model,
            source=source,
            deleted=post.deleted,
            mentions=mentions,
            text=post.text[:_MAX_TEXT_CHARS] if self.include_text else None,
        )

    def mentions(self, text: str) -> tuple[str, ...]:
        if not self.targets_from_mentions:
            return ()
        names = dict.fromkeys(name.lower() for name in _MENTION.findall(text))
        return tuple(itertools.islice(names, _MAX_MENTIONS))


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:32]


def retraction_of(event: Event, version: Version) -> Event:
    """Withdraws a flag for a later record whose own verdict was not kept."""
    return replace(
        event,
        event_id=digest(event.post_id, *astuple(version.source), "retract", event.model),
        revision=max(version.revision, event.revision),
        action="retract",
        score=0.0,
        categories={},
        evidence=(),
        received_at=from_ms(version.timestamp_ms),
        source=version.source,
        deleted=version.deleted,
        text=None,
    )
