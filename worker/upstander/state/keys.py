"""The Redis key layout. docs/formats.md says which keys other programs may read."""

from upstander.rules.events import digest
from upstander.rules.incidents.rules import Scope

FLAG = "upstander:flag:"
POST = "upstander:post:"
INCIDENT = "upstander:incident:"
FLAGS_BY_AUTHOR = "upstander:flags-by-author:"
FLAGS_BY_TARGET = "upstander:flags-by-target:"
INCIDENTS_BY_TARGET = "upstander:incidents-by-target:"
MARKER = "upstander:marker"
CHANGES = "upstander:changes"
PENDING = "upstander:pending"
CHECK = "upstander:check"


def case(scope: Scope) -> str:
    return "upstander:case:" + digest(
        scope.kind, len(scope.target_id), scope.target_id, scope.author_id
    )


def erased(kind: str, identifier: str) -> str:
    return "upstander:erased:" + digest(kind, identifier)
