"""Prints events, incidents and erasures, for a person or as JSON Lines."""

import sys

from upstander.cli import terminal
from upstander.types import Alert, Event, Incident


def print_message(message: Alert, as_json: bool | None) -> None:
    if terminal.wants_json(as_json):
        terminal.print_json(message)
        sys.stdout.flush()
    elif isinstance(message, Event):
        score = None if message.deleted else message.score
        terminal.print_row(message.action, score, message.post_id, _summary(message))
    elif isinstance(message, Incident):
        size = f"{message.post_count} posts by {message.author_count}"
        state = size if message.status == "open" else message.status
        summary = f"{message.kind} at {message.target_id}: {state}"
        terminal.print_row("incident", None, message.incident_id[:8], summary)
    else:
        terminal.print_row("erased", None, message.id, message.erased)


def _summary(event: Event) -> str:
    who = " > ".join(filter(None, (event.author_id, ", ".join(event.targets))))
    what = "(deleted)" if event.deleted else event.text
    return ": ".join(filter(None, (who, what)))
