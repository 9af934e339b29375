"""Lets posts keep their ids when a deployment goes from one posts topic to several, or back.

With several topics, each id starts with its topic's name. So after such a change, a post's edit
has a different id from its flag. Redis remembers the prefixes that each topic had recently.
"""

from collections.abc import Mapping

from upstander.decoding.batch import DecodedBatch
from upstander.decoding.decoder import Decoder
from upstander.rules.erasures import Subject
from upstander.rules.serialization import load_post_state
from upstander.state.connect import Storage
from upstander.state.database import Database
from upstander.state.reading import known_states


async def record_prefixes(database: Database, decoders: Mapping[str, Decoder]) -> None:
    for topic, decoder in decoders.items():
        await database.set(_key(database, topic, decoder.id_prefix), "1")


async def earlier_prefixes(database: Database, decoders: Mapping[str, Decoder]) -> dict[str, str]:
    """Returns the prefix that each topic's ids had before, for the topics where that differs."""
    other = {topic: "" if each.id_prefix else f"{topic}:" for topic, each in decoders.items()}
    found = await database.read([_key(database, *each) for each in other.items()])
    return {topic: other[topic] for topic in other if _key(database, topic, other[topic]) in found}


async def with_earlier_ids(
    decoded: DecodedBatch, prefixes: Mapping[str, str], storage: Storage
) -> DecodedBatch:
    """Gives each post its earlier id, if it is stored or was erased under that id."""
    if not prefixes:
        return decoded
    database, erasures = storage.database, storage.erasure_log.erasures
    candidates = []
    for index, (own_id, place) in enumerate(zip(decoded.own_ids, decoded.places, strict=True)):
        topic = decoded.records.source(place).topic
        if own_id is not None and topic in prefixes:
            candidates.append((index, topic, f"{prefixes[topic]}{own_id}"))
    stored = await known_states(database, [post_id for *_, post_id in candidates])
    post_ids = decoded.post_ids.copy()
    for index, topic, post_id in candidates:
        if post_id in stored:
            if load_post_state(stored[post_id]).version.source.topic == topic:
                post_ids[index] = post_id
        elif erasures and erasures.of([Subject("post", post_id)]):
            post_ids[index] = post_id
    return decoded._replace(post_ids=post_ids)


def _key(database: Database, topic: str, prefix: str) -> str:
    return f"{database.keys.id_prefix}{topic}:{'named' if prefix else 'bare'}"
