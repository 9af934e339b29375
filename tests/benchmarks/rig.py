"""What the benchmarks share: servers, real posts, and measuring one contender on a backlog."""

import contextlib
import itertools
import json
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from xopen import xopen

from tests.support.deployment import Deployment
from tests.support.posts import at
from tests.support.servers import RedisServer, apache_kafka

_WARM_UP_POSTS = 4000


class Cost(NamedTuple):
    worker_us: float
    """CPU for each post, like `redis_us`."""
    redis_us: float
    peak_mb: float
    flagged: float


@contextlib.contextmanager
def rig():
    """Yields a function that makes a fresh deployment on one Apache Kafka."""
    with tempfile.TemporaryDirectory() as root, apache_kafka(Path(root, "kafka")) as kafka:

        @contextlib.contextmanager
        def deployment():
            folder = Path(tempfile.mkdtemp(dir=root))
            with RedisServer(folder) as redis, Deployment(kafka, redis, folder, 6) as made:
                del made.settings["incident_update_ms"]
                yield made

        yield deployment


def read_texts(paths):
    texts = []
    for path in paths:
        with xopen(path, encoding="utf-8") as file:
            texts += [json.loads(line)["text"] for line in file]
    return texts


def as_posts(texts, targets=False):
    """Endless, with ids that never repeat."""
    for number, text in enumerate(itertools.cycle(texts)):
        post = {"id": f"post-{number}", "text": text, "author_id": f"user-{number * 7919 % 50_021}"}
        aimed = {"target_id": f"user-{number * 104_729 % 20_011}"} if targets else {}
        yield post | aimed | {"created_at": at(number / 6000)}


def send_many(deployment, posts, count, **config):
    producer = deployment.producer({"linger.ms": 20} | config)
    for start in range(0, count, 10_000):
        deployment.send(*itertools.islice(posts, min(10_000, count - start)), producer=producer)


def drain_backlog(deployment, program, posts, count):
    """The contender is warmed up, frozen while the backlog builds, and measured as it clears it."""
    deployment.create_topic(deployment.flags)
    replica = deployment.start(program=program, session_timeout_ms=120_000)
    send_many(deployment, posts, _WARM_UP_POSTS)
    deployment.catch_up()
    replica.process.suspend()
    send_many(deployment, posts, count)
    processes = replica.process, psutil.Process(deployment.redis_server.process.pid)
    before, flagged = [cpu_s(each) for each in processes], deployment.end(deployment.flags)
    replica.process.resume()
    end = deployment.end()
    while deployment.committed() < end:
        assert replica.process.poll() is None, replica.log
        time.sleep(0.25)
    spent = [
        (cpu_s(each) - start) / count * 1e6 for each, start in zip(processes, before, strict=True)
    ]
    return Cost(*spent, peak_mb(replica), (deployment.end(deployment.flags) - flagged) / count)


def cpu_s(process):
    return sum(process.cpu_times()[:2])


def peak_mb(replica):
    """Linux keeps the high-water mark of a process's resident memory."""
    status = Path(f"/proc/{replica.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
