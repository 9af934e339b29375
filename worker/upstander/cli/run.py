"""`upstander run`: the worker."""

import logging

from upstander.cli.models import load_moderator
from upstander.cli.running import run_async
from upstander.settings.groups import Settings


def run(settings: Settings) -> None:
    """Moderate the posts topic until stopped. Start more replicas to share the work."""
    from upstander.stream.worker import Worker

    work = Worker(settings, load_moderator(settings)).run()
    run_async(work, endless=True, log_format=settings.log_format, log_level=logging.INFO)
