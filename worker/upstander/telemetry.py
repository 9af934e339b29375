"""Logging, and every metric. Neither ever holds a post's text or a credential."""

import logging
import sys
from typing import Literal

import structlog
from prometheus_client import Counter, Histogram

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()

POSTS = Counter("upstander_posts", "Posts judged. A replay counts them again.", ["action"])
SKIPS = Counter("upstander_skips", "Records that were nothing to moderate.", ["reason"])
DEAD_LETTERS = Counter("upstander_dead_letters", "Records set aside.", ["reason"])
EVENTS = Counter("upstander_events", "Events published, about a post or an incident.", ["about"])
RETRIES = Counter("upstander_retries", "Attempts that failed in an outage, and were retried.")
MAPPING_PROBLEMS = Counter("upstander_mapping_problems", "Samples that the mapping did not fit.")
REDIS_LOSSES = Counter("upstander_redis_losses", "Times that Redis was found without its data.")
BATCH_SIZE = Histogram(
    "upstander_batch_size", "Records in a batch.", buckets=(1, 4, 16, 64, 256, 1024, 4096)
)


def configure_logging(
    style: Literal["auto", "json", "console"] = "console", level: int = logging.INFO
) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,  # Plain tracebacks: richer ones show variables.
    ]
    for_people = style == "console" or (style == "auto" and sys.stderr.isatty())
    renderer: structlog.typing.Processor = (
        structlog.dev.ConsoleRenderer(
            colors=sys.stderr.isatty(), exception_formatter=structlog.dev.plain_traceback
        )
        if for_people
        else structlog.processors.JSONRenderer()
    )
    structlog.configure(
        processors=[*shared, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.PrintLoggerFactory(sys.stderr),
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=shared)
    )
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    # In an outage it logs ten times a second. We log each retry, with its cause.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
