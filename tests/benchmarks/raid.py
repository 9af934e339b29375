"""A raid: every post is abusive and aimed at one target, so all replicas write to one case."""

import argparse
import itertools
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.rig import WORKER, rig, send_many
from tests.benchmarks.traffic import as_posts
from tests.support.posts import ABUSIVE, CLEAN, at

_AUTHORS = 5000
# Redis times its calls by the clock, so it must not wait for a core while replicas run.
_POLITE_WORKER = WORKER._replace(python="nice", program=(sys.executable, *WORKER.program))


def raid_posts():
    for number in itertools.count():
        author = f"user-{number * 7919 % _AUTHORS}"
        post = {"id": f"raid-{number}", "text": ABUSIVE, "author_id": author, "target_id": "victim"}
        yield post | {"created_at": at(number / 6000)}


def longest_wait_s(replica, is_over):
    """The longest time between two of its published events, while it had any left to publish."""
    count, grew_at, longest = 0, time.monotonic(), 0
    while not is_over.wait(0.1):
        published = replica.metric('upstander_events_total{about="post"}')
        if published > count:
            longest = max(longest, time.monotonic() - grew_at)
            count, grew_at = published, time.monotonic()
    return longest


def measure(deployment, replica_count, posts):
    replicas = _POLITE_WORKER.start(deployment, as_posts(itertools.repeat(CLEAN)), replica_count)
    for replica in replicas:
        replica.process.suspend()
    send_many(deployment, raid_posts(), posts)
    deployment.redis.config_set("slowlog-log-slower-than", 1000)
    deployment.redis.config_set("slowlog-max-len", 100_000)
    for replica in replicas:
        replica.process.resume()
    began, is_over = time.monotonic(), threading.Event()
    with ThreadPoolExecutor(replica_count) as pool:
        waits = [pool.submit(longest_wait_s, replica, is_over) for replica in replicas]
        while deployment.end(deployment.flags) < posts:
            time.sleep(0.1)
        took_s = time.monotonic() - began
        is_over.set()
    calls_ms = sorted(each["duration"] / 1000 for each in deployment.redis.slowlog_get(100_000))
    conflicts = sum(replica.metric("upstander_redis_conflicts_total") for replica in replicas)
    deployment.command("erase", "--post", "raid-0")  # The incident is then published at once.
    incidents = deployment.compacted(deployment.incidents).values()
    [pile_on] = [each for each in incidents if each["kind"] == "pile_on"]
    assert pile_on["post_count"] == posts - 1
    return (
        f"| {replica_count} | {took_s:.1f} | {calls_ms[-1]:.0f} "
        f"| {max(wait.result() for wait in waits):.1f} | {conflicts:.0f} "
        f"| {pile_on['author_count']:,} |"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=100_000)
    parser.add_argument("--replicas", type=int, nargs="+", default=[1, 2, 4])
    asked = parser.parse_args()
    print("| Replicas | Seconds | Longest Redis call, ms | Longest pause of a replica, s ", end="")
    print(f"| Conflicts | Authors counted, of {_AUTHORS:,} |\n|" + " --- |" * 6)
    with rig(partitions=max(12, *asked.replicas)) as new_deployment:
        for count in asked.replicas:
            with new_deployment() as deployment:
                print(measure(deployment, count, asked.posts), flush=True)


if __name__ == "__main__":
    main()
