"""For alert consumers: follow flags and incidents, and look them up. See docs/reading.md."""

from upstander.client.client import Client
from upstander.client.lookup import Findings
from upstander.types import Alert, Erased, Event, Expired, Incident, Unknown

__all__ = ["Alert", "Client", "Erased", "Event", "Expired", "Findings", "Incident", "Unknown"]
