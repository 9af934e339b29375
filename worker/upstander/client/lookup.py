"""Looks up the flags and incidents of a post, an author or a target in Redis."""

from collections import defaultdict

from msgspec import Struct

from upstander.rules.erasures import Subject
from upstander.rules.incidents.hits import hits_of
from upstander.rules.incidents.windows import Scope
from upstander.rules.serialization import load_event, load_incident
from upstander.state.database import LARGE_VALUES_PER_READ, Database
from upstander.state.reading import read_posts
from upstander.times import to_ms
from upstander.types import Event, Incident


class Findings(Struct, frozen=True):
    """The result of a lookup."""

    flags: list[Event]
    """The latest 1,000 posts that are flagged or in review, newest first."""
    incidents: list[Incident]
    """The open incidents that involve the subject, newest first. Removed posts count too."""


async def look_up(database: Database, subject: Subject) -> Findings:
    keys = database.keys
    prefixes = {
        "author": [keys.flags_by_author, keys.removed_by_author],
        "target": [keys.flags_by_target],
    }
    if subject.kind == "post":
        post_ids = [subject.id]
    else:
        post_ids = await database.members([each + subject.id for each in prefixes[subject.kind]])
    posts = await read_posts(database, post_ids)
    flags = [load_event(post.flag) for post in posts.values() if post.flag]

    # Incidents are matched by scope and time, since a large one lists only some of its posts.
    hit_times: defaultdict[Scope, list[int]] = defaultdict(list)
    for post_id, post in posts.items():
        for scope, hit in hits_of(post_id, post.state, stored_ms=0).items():
            hit_times[scope].append(hit.at_ms)
    is_target = subject.kind == "target"
    targets = {subject.id} if is_target else {scope.target_id for scope in hit_times}
    incident_ids = await database.members([keys.incidents_by_target + each for each in targets])
    stored = await database.read(incident_ids, keys.incident, LARGE_VALUES_PER_READ)
    incidents = [
        incident
        for incident in map(load_incident, stored.values())
        if incident.status == "open" and (is_target or _has_hit(incident, hit_times))
    ]
    return Findings(
        sorted(flags, key=lambda flag: flag.counted_at, reverse=True),
        sorted(incidents, key=lambda incident: incident.last_at, reverse=True),
    )


def _has_hit(incident: Incident, hit_times: dict[Scope, list[int]]) -> bool:
    authors = [None] if incident.kind == "pile_on" else incident.author_ids
    first_ms, last_ms = to_ms(incident.first_at), to_ms(incident.last_at)
    return any(
        first_ms <= at_ms <= last_ms
        for author in authors
        for at_ms in hit_times.get(Scope(incident.kind, incident.target_id, author), ())
    )
