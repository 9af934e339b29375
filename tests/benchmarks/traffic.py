"""Real texts, and endless streams of posts made from them."""

import argparse
import itertools
import json
import random
from typing import NamedTuple

from xopen import xopen

from tests.support.posts import at

_SHORTEST, _LONGEST = 58, 200  # Between these, posts average about 90 characters.
_ADDED_ABUSE = 0.06  # The everyday posts hold one or two in a hundred of their own.


class Traffic(NamedTuple):
    everyday: list[str]
    abusive: list[str]

    def texts(self, abusive_share=_ADDED_ABUSE):
        """A number ends each, so that no two are the same."""
        chance = random.Random(0)
        everyday, abusive = map(itertools.cycle, self)
        for number in itertools.count():
            yield f"{next(abusive if chance.random() < abusive_share else everyday)} {number}"

    def sample(self, count):
        return list(itertools.islice(self.texts(), count))


def traffic_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("everyday", help="a JSON Lines file of everyday posts")
    parser.add_argument("labelled", nargs="+", help="JSON Lines files, whose label 1 is abuse")
    return parser


def read_traffic(asked):
    labelled = [row for path in asked.labelled for row in read_rows(path)]
    abusive = [r["text"] for r in labelled if r["label"]]
    random.Random(0).shuffle(abusive)
    everyday = [row["text"] for row in read_rows(asked.everyday)]
    return Traffic(
        *([t for t in texts if _SHORTEST <= len(t) <= _LONGEST] for texts in (everyday, abusive))
    )


def read_rows(path):
    with xopen(path, encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def as_posts(texts, targets=True):
    for number, text in enumerate(texts):
        post = {"id": f"post-{number}", "text": text, "author_id": f"user-{number * 7919 % 50_021}"}
        aimed = {"target_id": f"user-{number * 104_729 % 20_011}"} if targets else {}
        yield post | aimed | {"created_at": at(number / 6000)}


def with_edits(posts):
    """Every post has a revision, and one in ten edits a recent one."""
    for number, post in enumerate(posts):
        is_edit = number % 10 == 9 and number > 5000
        yield post | (
            {"id": f"post-{number - 5001}", "revision": 2} if is_edit else {"revision": 1}
        )
