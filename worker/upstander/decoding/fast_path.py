"""Reads of each record only what it takes to tell whether its post matters, as few do."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from upstander.decoding.decoder import Decoder, Layout, Outcome
from upstander.rules.revisions import FIRST_REVISION
from upstander.types import MAX_REVISION, BareRecord, Fault, Id, Post, Revision, Skip

S = TypeVar("S", bound=Struct)

_MISSES = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class _Gist(Struct, frozen=True, gc=False):
    text: str
    id: Id | Annotated[int, Meta(ge=0, le=MAX_REVISION)] | None = None
    revision: Revision | None = None
    deleted: bool = False


class Skimmed:
    """The posts of a batch, as columns, and what else was in it."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.ids: list[str | int | None] = []
        self.revised: dict[int, Post] = {}
        """By index, the posts that are deleted or may be edits."""
        self.others: dict[int, Skip | Fault] = {}
        """By their records' places in the batch."""


class Skimmer:
    """Agrees with its decoder, but reads a well-typed record of a flat layout in one call."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self._decode_gist = decoder.only(_Gist.__struct_fields__).decode
        self._gist_shortcut = _shortcut(_Gist, decoder.layout)
        self._post_shortcut = _shortcut(Post, decoder.layout)

    def skim(self, records: Sequence[BareRecord], into: Skimmed) -> None:
        texts, ids, shortcut = into.texts, into.ids, self._gist_shortcut
        most_bytes = self.decoder.max_record_bytes
        gist: _Gist | Outcome | None
        for record in records:
            value = record.value
            try:
                gist = shortcut(value) if shortcut and value and len(value) <= most_bytes else None
            except _MISSES:
                gist = None
            if gist is None or gist.deleted:
                gist = self._decode_gist(record)
                if not isinstance(gist, Post):
                    place = len(texts) + len(into.others)
                    into.others[place] = gist
                    continue
            if gist.deleted or (gist.revision and gist.revision > FIRST_REVISION):
                into.revised[len(texts)] = self.whole_post(record, gist)
            texts.append(gist.text)
            ids.append(gist.id)

    def whole_post(self, record: BareRecord, gist: _Gist | Post) -> Post:
        """If the rest is nested too deeply to be read from here, the gist is the post."""
        try:
            if self._post_shortcut and record.value and not gist.deleted:
                post = self._post_shortcut(record.value)
                if not (post.created_at and post.created_at.utcoffset()):  # Events are in UTC.
                    return post
        except _MISSES:
            pass
        if isinstance(outcome := self.decoder.decode(record), Post):
            return outcome
        return Post(gist.text, revision=gist.revision, deleted=gist.deleted)


def _shortcut(kind: type[S], layout: Layout) -> Callable[[bytes], S] | None:
    """None unless the layout only gives the fields other names."""
    names = {field: layout.paths.get(field, field) for field in kind.__struct_fields__}
    is_flat = all(map(str.isidentifier, names.values())) and len(set(names.values())) == len(names)
    if not is_flat or layout != Layout(paths=layout.paths):
        return None
    fields = [(each.name, each.type, each.default) for each in msgspec.structs.fields(kind)]
    renamed: Any = msgspec.defstruct(kind.__name__, fields, bases=(kind,), rename=names)
    decode: Callable[[bytes], S] = msgspec.json.Decoder(renamed).decode
    return decode
