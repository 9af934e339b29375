"""The logger. It is never given a post's text or a credential."""

import logging
import sys

import structlog

from upstander.types import LogFormat

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


def configure_logging(style: LogFormat, level: int) -> None:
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
    # In an outage aiokafka logs ten times a second. We log each retry ourselves, with its cause.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
