"""A Kafka record to a post, a skip or a fault. No record makes it raise."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import astuple, fields, replace

from upstander import debezium
from upstander.fields import make_post, parse_object, read_id
from upstander.mapping import POST_FIELDS, Parsed, compile_field, compile_filter
from upstander.records import MAX_REVISION, Fault, Id, PartialPost, Post, Record, Skip

Outcome = Post | Skip | Fault

_BINARY = re.compile("[\0-\x08\udc80-\udcff]")
_REGISTRY_PREFIX_BYTES = 5  # A schema registry puts a zero and a schema id before each value.
_decode_clean_post = msgspec.json.Decoder(Post).decode

_AnyId = Id | Annotated[int, msgspec.Meta(ge=0, le=MAX_REVISION)] | None
_PostWithNumbers = msgspec.defstruct(
    "PostWithNumbers",
    [(f.name, _AnyId if f.name.endswith("id") else f.type, f.default) for f in fields(Post)],
    gc=False,
)
_decode_with_numbers = msgspec.json.Decoder(_PostWithNumbers).decode


def _decode_post_with_numbers(value: bytes) -> Post:
    text, *ids, created_at, revision, deleted = astuple(_decode_with_numbers(value))
    post_id, author, target, thread = [None if each is None else str(each) for each in ids]
    return Post(text, post_id, author, target, thread, created_at, revision, deleted)


class Layout(msgspec.Struct, frozen=True):
    """How one topic's records hold posts."""

    value_format: Literal["json", "text", "debezium"] = "json"
    paths: Mapping[str, str] = {}
    """For the fields that are not where the post format has them."""
    filter: str | None = None
    deleted_when: str | None = None


class Decoder:
    def __init__(self, layout: Layout, max_record_bytes: int, id_prefix: str = "") -> None:
        self.layout = layout
        self._max_record_bytes = max_record_bytes
        self._id_prefix = id_prefix
        self._is_standard = layout == Layout()
        paths = {field: field for field in POST_FIELDS} | dict(layout.paths)
        self._text_path = paths["text"]
        self._getters = {field: compile_field(field, path) for field, path in paths.items()}
        self._is_post = compile_filter(layout.filter) if layout.filter else None
        self._is_delete = compile_filter(layout.deleted_when) if layout.deleted_when else None

    def decode(self, record: Record) -> Outcome:
        value = record.value
        if value is None:
            return self._delete({}, record)
        if len(value) > self._max_record_bytes:
            return Fault("too_large", f"{len(value):,} bytes, past max_record_bytes")
        return self._read(value, record)

    def decode_all(self, records: Iterable[Record]) -> list[Outcome]:
        """What `decode` gives for each. A record in the plain post format takes a shortcut."""
        if not self._is_standard:
            return list(map(self.decode, records))
        outcomes: list[Outcome] = []
        shortcut: Callable[[bytes], Post] = _decode_clean_post
        for record in records:
            value = record.value or b""
            try:
                post = shortcut(value) if len(value) <= self._max_record_bytes else None
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                post, shortcut = None, _decode_post_with_numbers  # Slower, but takes more.
            outcomes.append(self.decode(record) if post is None or post.deleted else post)
        return outcomes

    def id_of(self, post: Post, record: Record) -> str:
        if post.id is None:
            return f"{record.topic}:{record.partition}:{record.offset}"
        return self._id_prefix + post.id

    def _read(self, value: bytes, record: Record) -> Outcome:
        if self.layout.value_format == "text":
            return self._map({"text": value.decode("utf-8-sig", "replace")}, record)
        if value.startswith(b"\0") and len(value) > _REGISTRY_PREFIX_BYTES:
            value = value[_REGISTRY_PREFIX_BYTES:]
            if not value.startswith(b"{"):
                return Fault("not_json", "binary: Avro and Protobuf are not supported")
        parsed = parse_object(value)
        if isinstance(parsed, Fault):
            return parsed
        if self.layout.value_format == "json":
            return self._map(parsed, record)
        change = debezium.read_change(parsed)
        if not isinstance(change, debezium.RowChange):
            return change
        if change.deleted:
            return self._delete(change.row, record)
        outcome = self._map(change.row, record)
        return _without_placeholders(outcome) if isinstance(outcome, Post) else outcome

    def _map(self, value: dict[str, Any], record: Record) -> Outcome:
        whole = Parsed(value, lambda: _parse_key(record.key), record.headers)
        if self._is_post and not self._is_post(whole):
            return Skip("filtered")
        values = {field: get(whole) for field, get in self._getters.items()}
        if self._is_delete and self._is_delete(whole):
            values["deleted"] = True
        post = make_post(values, self._text_path)
        if isinstance(post, Post) and post.deleted and post.id is None:
            return Skip("delete_without_id")
        return post

    def _delete(self, row: dict[str, Any], record: Record) -> Post | Skip:
        """Its id is where the mapping says, in the row or else in the key; or it is the key."""
        key = _parse_key(record.key)
        get_id = self._getters["id"]
        candidates = [get_id(Parsed(place, lambda: key, record.headers)) for place in (row, key)]
        candidates += list(key.values()) if isinstance(key, dict) and len(key) == 1 else [key]
        post_id = next(filter(None, map(read_id, candidates)), None)
        return Post("", post_id, deleted=True) if post_id else Skip("delete_without_id")


def _without_placeholders(post: Post) -> Post | Skip:
    parts = post.text.split("\n")
    if debezium.UNAVAILABLE not in parts:
        return post
    if text := "\n".join(part for part in parts if part != debezium.UNAVAILABLE):
        return PartialPost(*astuple(replace(post, text=text)))
    return Skip("text_unchanged")


def _parse_key(key: bytes | None) -> Any:
    """JSON or text if it is that; else a Java Integer or Long if it is their size; else hex."""
    if key is None:
        return None
    text = key.decode(errors="surrogateescape")
    if _BINARY.search(text):
        return int.from_bytes(key, signed=True) if len(key) in (4, 8) else key.hex()
    if text.startswith(("{", '"')):
        with contextlib.suppress(ValueError, RecursionError):
            return debezium.unwrap(json.loads(text))
    return text
