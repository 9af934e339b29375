"""The pipeline's decode step, which reads the text and the id of each post in a batch."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from upstander.decoding.decoder import Columns, Decoder
from upstander.decoding.record_batch import RecordBatch
from upstander.types import Fault, Post, Skip


class DecodedBatch(NamedTuple):
    """The posts of a batch.

    An *index* is a position among the posts. A *place* is a position among all the records.
    """

    records: RecordBatch
    texts: list[str]
    post_ids: list[str]
    own_ids: list[str | int | None]
    """The ids as the records have them."""
    places: Sequence[int]
    """The place of each post's record."""
    revised: dict[int, Post]
    """The posts that are deleted or may be edits, by index."""
    rejected: dict[int, Skip | Fault]
    """The records that are not posts, by place."""


def decode_batch(
    records: RecordBatch, decoders: Mapping[str, Decoder], max_texts: int
) -> DecodedBatch:
    """Decodes the batch. If it has over `max_texts` texts to score, the rest is left out."""
    columns = Columns()
    for chunk in records.chunks:
        if chunk.fault:
            for _ in chunk.records:
                columns.reject(chunk.fault)
        else:
            decoders[chunk.topic].decode_columns(chunk.records, columns)
    places: Sequence[int] = range(len(records))
    if columns.rejected:
        places = [place for place in places if place not in columns.rejected]
    if len(columns.texts) > max_texts:
        with_text = list(itertools.compress(places, columns.texts))
        if len(with_text) > max_texts:
            return decode_batch(records.split(with_text[max_texts])[0], decoders, max_texts)
    if None in columns.own_ids or any(decoder.id_prefix for decoder in decoders.values()):
        post_ids = [
            decoders[source.topic].post_id(own_id, source)
            for own_id, source in zip(columns.own_ids, map(records.source, places), strict=True)
        ]
    else:
        post_ids = list(map(str, columns.own_ids))
    return DecodedBatch(
        records, columns.texts, post_ids, columns.own_ids, places, columns.revised, columns.rejected
    )
