"""What stands in Redis for a post, an author or a target."""

from msgspec import Struct

from upstander.rules.erasures import Subject
from upstander.state import keys
from upstander.state.codecs import load_event, load_incident
from upstander.state.store import Store
from upstander.types import Event, Incident


class Findings(Struct, frozen=True):
    flags: list[Event]
    """Flagged or in review, newest first: at most the latest 1,000."""
    incidents: list[Incident]
    """The open incidents that they belong to, newest first."""


async def look_up(store: Store, subject: Subject) -> Findings:
    index = {"author": keys.FLAGS_BY_AUTHOR, "target": keys.FLAGS_BY_TARGET}.get(subject.kind)
    post_ids = await store.linked([index + subject.id]) if index else [subject.id]
    flags = list(map(load_event, (await store.read(post_ids, keys.FLAG)).values()))
    is_target = subject.kind == "target"
    targets = {subject.id} if is_target else {target for flag in flags for target in flag.targets}
    incident_ids = await store.linked([keys.INCIDENTS_BY_TARGET + target for target in targets])
    incidents = [
        incident
        for incident in map(load_incident, (await store.read(incident_ids, keys.INCIDENT)).values())
        if incident.status == "open"
        and (is_target or any(_belongs(flag, incident) for flag in flags))
    ]
    return Findings(
        sorted(flags, key=lambda flag: flag.counted_at, reverse=True),
        sorted(incidents, key=lambda incident: incident.last_at, reverse=True),
    )


def _belongs(flag: Event, incident: Incident) -> bool:
    """By the rule itself, since a large incident lists only some of its posts."""
    return (
        flag.action == "flag"
        and incident.target_id in flag.targets
        and flag.author_id not in (None, incident.target_id)
        and incident.first_at <= flag.counted_at <= incident.last_at
        and (incident.kind == "pile_on" or flag.author_id in incident.author_ids)
    )
