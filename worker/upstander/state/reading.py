"""Reads posts from Redis."""

from collections.abc import Sequence

from upstander.rules.serialization import load_post_state
from upstander.rules.transitions.values import StoredPost
from upstander.state.database import Database


async def known_states(database: Database, post_ids: Sequence[str]) -> dict[str, str]:
    """Returns the state of each of the posts that has one, by id, as JSON."""
    return await database.read(post_ids, database.keys.post)


async def stored_posts(database: Database, states: dict[str, str]) -> dict[str, StoredPost]:
    """Parses the states of some posts, by id, and reads the flags that belong to them."""
    parsed = {post_id: load_post_state(state) for post_id, state in states.items()}
    reported = [post_id for post_id, state in parsed.items() if state.action != "allow"]
    flags = await database.read(reported, database.keys.flag)
    return {post_id: StoredPost(state, flags.get(post_id)) for post_id, state in parsed.items()}


async def read_posts(database: Database, post_ids: Sequence[str]) -> dict[str, StoredPost]:
    """Returns those of the posts that Redis knows, by id."""
    return await stored_posts(database, await known_states(database, post_ids))
