"""Adds to a change what moved flags do to incidents."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec import Struct, field

from upstander.rules.incidents.case import Case, Episode
from upstander.rules.incidents.rules import Hit, Rule, Scope, scopes_of
from upstander.rules.incidents.updates import take_updates
from upstander.rules.revisions import Standing
from upstander.settings.groups import IncidentSettings
from upstander.state import keys
from upstander.state.codecs import HeldBack, dump, load_case
from upstander.state.flags import Move
from upstander.state.store import Change, Notice, Store
from upstander.times import HOUR_MS, now_ms
from upstander.types import Incident


class CaseEdit(Struct, gc=False):
    """What to do to one case."""

    removed: list[Hit] = field(default_factory=list)
    added: list[Hit] = field(default_factory=list)
    recovered: list[Episode] = field(default_factory=list)
    """Episodes read back from the incidents topic, so that they keep their ids."""


def edits_for(moves: Iterable[Move]) -> defaultdict[Scope, CaseEdit]:
    """Only `flag` counts, and a post that counts as it did before changes nothing."""
    edits: defaultdict[Scope, CaseEdit] = defaultdict(CaseEdit)
    seen_ms = now_ms()
    for move in moves:
        old, new = (
            _hits(move.post_id, move.before, seen_ms),
            _hits(move.post_id, move.after, seen_ms),
        )
        for scope, hit in old:
            if (scope, hit) not in new:
                edits[scope].removed.append(hit)
        for scope, hit in new:
            if (scope, hit) not in old:
                edits[scope].added.append(hit)
    return edits


def stage_incident(change: Change, incident: Incident) -> str:
    payload = dump(incident)
    change.put(keys.INCIDENT + incident.incident_id, payload)
    change.links.append((keys.INCIDENTS_BY_TARGET + incident.target_id, incident.incident_id))
    return payload


class Casebook:
    def __init__(self, store: Store, settings: IncidentSettings) -> None:
        self._store = store
        self._first_wait_ms = settings.incident_update_ms
        rules = (
            Rule("repeat_harassment", settings.repeat_posts, _ms(settings.repeat_window_hours)),
            Rule("pile_on", settings.pile_on_authors, _ms(settings.pile_on_window_hours)),
        )
        self._rules = {rule.kind: rule for rule in rules}

    async def stage(
        self, change: Change, edits: Mapping[Scope, CaseEdit], at_once: bool = False
    ) -> None:
        """`at_once` holds no update back."""
        case_keys = [keys.case(scope) for scope in edits]
        stored = await self._store.read(case_keys)
        now = now_ms()
        for key, (scope, edit) in zip(case_keys, edits.items(), strict=True):
            change.expect(key, stored.get(key))
            if key not in stored and len(edit.added) == 1 and not edit.recovered:
                change.put(key, dump(Case(edit.added)))  # No rule is met by one post.
                continue
            case = load_case(stored[key]) if key in stored else Case()
            for episode in edit.recovered:
                case.recover(episode)
            case.revise(edit.removed, edit.added, self._rules[scope.kind])
            if case.episodes:
                self._tell(change, case, scope, now, 0 if at_once else self._first_wait_ms)
            case.shrink(forget_before_ms=now - self._store.keep_ms)
            change.put(key, dump(case) if case.hits or case.episodes else None)

    def _tell(self, change: Change, case: Case, scope: Scope, now: int, first_wait_ms: int) -> None:
        incidents, next_due_ms = take_updates(case, scope, now, first_wait_ms)
        for incident in incidents:
            payload = stage_incident(change, incident)
            change.notices.append(Notice("incident", incident.incident_id, payload))
        if next_due_ms is None:
            change.done.append(dump(HeldBack(scope)))
        else:
            change.due_ms[dump(HeldBack(scope))] = next_due_ms


def _hits(post_id: str, standing: Standing | None, seen_ms: int) -> list[tuple[Scope, Hit]]:
    if (
        standing is None
        or standing.action != "flag"
        or not standing.author_id
        or not standing.targets
    ):
        return []
    hit = Hit(standing.counted_ms, post_id, standing.author_id, seen_ms)
    return [(scope, hit) for scope in scopes_of(standing.author_id, standing.targets)]


def _ms(hours: float) -> int:
    return round(hours * HOUR_MS)
