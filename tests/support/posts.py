"""Texts that any usable model gets right, and streams of posts made from them."""

import random
from collections import defaultdict
from datetime import UTC, datetime, timedelta

ABUSIVE = "You are a stupid, worthless idiot and a pathetic loser."
CLEAN = "Thanks for sharing the recipe, the soup was lovely."

START = datetime(2026, 3, 1, tzinfo=UTC)


def at(minutes):
    return (START + timedelta(minutes=minutes)).isoformat()


def abuse(post_id, author=None, target=None, minute=0, **fields):
    people = {"author_id": author, "target_id": target}
    return {"id": post_id, "text": ABUSIVE, "created_at": at(minute), **people, **fields}


def numbered(count, seed=0):
    """Posts, a tenth of them abusive, with later edits and deletes and a little junk."""
    chance = random.Random(seed)
    recent = []
    for number in range(count):
        roll = chance.random()
        if roll < 0.002:
            yield f"junk {number}".encode()
        elif roll < 0.06 and recent:
            earlier = chance.choice(recent)
            earlier["revision"] += 1
            if roll < 0.015:
                recent.remove(earlier)
                yield {"id": earlier["id"], "revision": earlier["revision"], "deleted": True}
            else:
                yield earlier | {"text": chance.choice([ABUSIVE, CLEAN])}
        else:
            is_abusive = roll > 0.9
            post = {
                "id": f"p{number}",
                "text": f"{ABUSIVE if is_abusive else CLEAN} {number}",
                "author_id": f"a{chance.randrange(12)}",
                "target_id": f"t{number // 400}-{chance.randrange(4)}",
                "created_at": at(number / 4),
                "revision": 1,
            }
            if is_abusive or roll < 0.15:
                recent = [*recent[-300:], dict(post)]
            yield post


def members(incidents):
    """Incidents without their ids and versions, which differ from run to run."""
    return sorted((each["kind"], each["target_id"], sorted(each["post_ids"])) for each in incidents)


def expected_incidents(flagged):
    """What `members` should give for these flagged posts, by brute force."""
    scopes = defaultdict(list)
    for post in flagged:
        scopes["pile_on", post["target_id"], None].append(post)
        scopes["repeat_harassment", post["target_id"], post["author_id"]].append(post)
    found = []
    for (kind, target, _), posts in scopes.items():
        window = timedelta(hours=1 if kind == "pile_on" else 24)
        episodes = []
        for first in posts:
            inside = [p for p in posts if timedelta(0) <= _time(p) - _time(first) <= window]
            authors = {post["author_id"] for post in inside}
            if len(authors) >= 5 if kind == "pile_on" else len(inside) >= 3:
                ids = {post["id"] for post in inside}
                touching = [episode for episode in episodes if episode & ids]
                episodes = [e for e in episodes if e not in touching] + [ids.union(*touching)]
        found += [(kind, target, sorted(episode)) for episode in episodes]
    return sorted(found)


def _time(post):
    return datetime.fromisoformat(post["created_at"])
