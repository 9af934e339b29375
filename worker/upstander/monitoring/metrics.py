"""Logging, and every metric. Neither ever holds a post's text or a credential."""

import contextlib
import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Literal, get_args

import numpy as np
import structlog
from numpy.typing import NDArray
from prometheus_client import REGISTRY, Counter, Gauge, Histogram
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector

from upstander.types import FaultReason, LogFormat, SkipReason

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()


def _counter(name: str, meaning: str, label: str, values: Iterable[str]) -> Counter:
    """Each series starts at zero, or Prometheus would miss its first rise."""
    counter = Counter(name, meaning, [label])
    for value in values:
        counter.labels(value)
    return counter


class _ScoreHistogram(Collector):
    """Takes a whole batch at once. `Histogram.observe` would cost as much as reading the post."""

    _BOUNDS = np.arange(1, 11) / 10

    def __init__(self) -> None:
        self._counts = np.zeros(len(self._BOUNDS) + 1, np.int64)
        self._sum = 0.0
        REGISTRY.register(self)

    def observe(self, scores: NDArray[np.float64]) -> None:
        self._counts += np.bincount(self._BOUNDS.searchsorted(scores), minlength=len(self._counts))
        self._sum += float(scores.sum())

    def collect(self) -> Iterable[HistogramMetricFamily]:
        buckets = zip(
            [*map(str, self._BOUNDS), "+Inf"], self._counts.cumsum().tolist(), strict=True
        )
        yield HistogramMetricFamily("upstander_score", "Scores of posts.", list(buckets), self._sum)


POSTS = _counter(
    "upstander_posts",
    "Posts judged. A record that is read again counts again.",
    "action",
    ("allow", "review", "flag", "unreadable", "deleted"),
)
SKIPS = _counter(
    "upstander_skips", "Records passed over.", "reason", (*get_args(SkipReason), "stale", "erased")
)
DEAD_LETTERS = _counter(
    "upstander_dead_letters", "Records set aside.", "reason", get_args(FaultReason)
)
EVENTS = _counter("upstander_events", "Events published.", "about", ("post", "incident"))
STAGE_SECONDS = _counter(
    "upstander_stage_seconds", "Time spent on batches.", "stage", ("decode", "score", "write")
)
RETRIES = Counter("upstander_retries", "Attempts that failed in an outage, and were retried.")
MAPPING_PROBLEMS = Counter("upstander_mapping_problems", "Samples that the mapping did not fit.")
REDIS_LOSSES = Counter("upstander_redis_losses", "Times that Redis was found to have lost data.")
BATCH_SIZE = Histogram(
    "upstander_batch_size", "Records in a batch.", buckets=(1, 4, 16, 64, 256, 1024, 4096, 16384)
)
SCORES = _ScoreHistogram()
LAG = Gauge("upstander_lag_records", "Records in this replica's partitions that are not done.")
OLDEST_UNSCORED = Gauge("upstander_oldest_unscored_seconds", "Age of the oldest record in hand.")
PAUSED = Gauge("upstander_paused_partitions", "Partitions held at a record that cannot be parsed.")
MODEL = Gauge("upstander_model_info", "The model, and where it runs.", ["model", "device"])


@contextlib.contextmanager
def timed(stage: Literal["decode", "score", "write"]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    STAGE_SECONDS.labels(stage).inc(time.perf_counter() - started)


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
    # In an outage it logs ten times a second. We log each retry, with its cause.
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
