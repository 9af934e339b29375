"""Numbered posts under load, and what a deployment made of them."""

import itertools
import json
import threading
import time
from collections import defaultdict
from typing import NamedTuple

from tests.support.posts import members, numbered


class Load(threading.Thread):
    """Sends `count` numbered posts at a steady rate. `with` waits until all are acknowledged."""

    def __init__(self, deployment, count, per_second):
        super().__init__(daemon=True)
        self.sent = 0
        self._deployment, self._count, self._per_second = deployment, count, per_second

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, error_type, *_):
        if error_type is None:
            self.join()
            assert self.sent == self._count

    def run(self):
        producer, posts = self._deployment.producer(), numbered(self._count)
        while chunk := list(itertools.islice(posts, max(self._per_second // 20, 1))):
            self._deployment.send(*chunk, producer=producer)
            self.sent += len(chunk)
            time.sleep(0.05)


class Result(NamedTuple):
    """The same for any two runs over the same posts, unless one of them lost something."""

    flags: dict
    incidents: list
    dead_letters: set


def result_of(deployment):
    flags = deployment.standing_flags()
    return Result(
        {post_id: (flag["revision"], flag["action"]) for post_id, flag in flags.items()},
        members(deployment.open_incidents()),
        {letter.value() for letter in deployment.records(deployment.dead_letters)},
    )


def count_duplicates(deployment):
    """Of events on both topics. Checks that each shares its `event_id` with its original."""
    ids = defaultdict(list)
    for event in deployment.events():
        what = event["post_id"], event["action"], event["model"], *event["source"].values()
        ids[what].append(event["event_id"])
    for record in deployment.records(deployment.incidents):
        incident = json.loads(record.value())
        ids[incident["incident_id"], incident["version"]].append(incident["event_id"])
    assert all(len(set(copies)) == 1 for copies in ids.values())
    assert len({copies[0] for copies in ids.values()}) == len(ids)
    return sum(len(copies) - 1 for copies in ids.values())
