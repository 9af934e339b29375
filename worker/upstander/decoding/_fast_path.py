"""Reads a well-typed JSON record in one call, where the mapping only renames fields.

Only the decoder uses this module. It falls back to its general path on any of the MISSES.
"""

import contextlib
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from upstander.decoding.fields import read_time
from upstander.decoding.mapping import TopicMapping
from upstander.types import MAX_REVISION, Id, Post, Revision

S = TypeVar("S", bound=Struct)

MISSES = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

_IdOrNumber = Id | Annotated[int, Meta(ge=0, le=MAX_REVISION)] | None


class Summary(Struct, frozen=True, gc=False):
    """The fields that every post needs. The others are read only if the post matters."""

    text: str
    id: _IdOrNumber = None
    revision: Revision | None = None
    deleted: bool = False


class _AllFields(Summary, frozen=True):
    author_id: _IdOrNumber = None
    target_id: _IdOrNumber = None
    thread_id: _IdOrNumber = None
    created_at: str | int | None = None


def summaries_reader(
    mapping: TopicMapping, max_bytes: int
) -> Callable[[list[Any]], list[Summary | None]]:
    """Returns a function from records' values to their summaries, with None for each miss."""
    read = _reader(Summary, mapping)

    def read_one(value: bytes | None) -> Summary | None:
        try:
            return read(value) if read and value and len(value) <= max_bytes else None
        except MISSES:
            return None

    def read_all(values: list[Any]) -> list[Summary | None]:
        if read is None:
            return [None] * len(values)
        with contextlib.suppress(TypeError, *MISSES):  # A tombstone's value gives the TypeError.
            if max(map(len, values), default=0) <= max_bytes:
                return list(map(read, values))
        return list(map(read_one, values))

    return read_all


def post_reader(mapping: TopicMapping) -> Callable[[bytes], Post] | None:
    """Returns a function that reads a whole post, or None if the mapping has no fast path.

    Do not use that function for deletes.
    """
    read = _reader(_AllFields, mapping)
    return read and (lambda value: _as_post(read(value)))


def _as_post(found: _AllFields) -> Post:
    ids = found.id, found.author_id, found.target_id, found.thread_id
    post_id, author, target, thread = [None if each is None else str(each) for each in ids]
    created_at = read_time(found.created_at)
    return Post(found.text, post_id, author, target, thread, created_at, found.revision)


def _reader(kind: type[S], mapping: TopicMapping) -> Callable[[bytes], S] | None:
    names = {field: mapping.paths.get(field, field) for field in kind.__struct_fields__}
    is_flat = all(map(str.isidentifier, names.values())) and len(set(names.values())) == len(names)
    if not is_flat or mapping != TopicMapping(paths=mapping.paths):
        return None
    fields = [(each.name, each.type, each.default) for each in msgspec.structs.fields(kind)]
    renamed: Any = msgspec.defstruct(kind.__name__, fields, bases=(kind,), rename=names)
    decode: Callable[[bytes], S] = msgspec.json.Decoder(renamed).decode
    return decode
