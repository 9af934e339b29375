"""A Kafka record to a post, a skip or a fault. No record makes it raise."""

import contextlib
import copy
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

import msgspec
from msgspec.structs import astuple, replace

from upstander.decoding import debezium
from upstander.decoding.fields import make_post, parse_object, read_id
from upstander.decoding.mapping import POST_FIELDS, Parsed, compile_field, compile_filter
from upstander.types import BareRecord, Fault, PartialPost, Post, Record, Skip, Source

Outcome = Post | Skip | Fault

_BINARY = re.compile("[\0-\x08\udc80-\udcff]")
_REGISTRY_PREFIX_BYTES = 5  # A schema registry puts a zero and a schema id before each value.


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
        self.max_record_bytes = max_record_bytes
        self.id_prefix = id_prefix
        paths = {field: field for field in POST_FIELDS} | dict(layout.paths)
        self._text_path = paths["text"]
        self._getters = {field: compile_field(field, path) for field, path in paths.items()}
        self._is_post = compile_filter(layout.filter) if layout.filter else None
        self._is_delete = compile_filter(layout.deleted_when) if layout.deleted_when else None

    def decode(self, record: BareRecord) -> Outcome:
        value = record.value
        if value is None:
            return self._delete({}, record)
        if len(value) > self.max_record_bytes:
            return Fault("too_large", f"{len(value):,} bytes, past max_record_bytes")
        return self._read(value, record)

    def only(self, fields: Iterable[str]) -> Self:
        """The same, but it leaves the other fields of a post unread."""
        narrower = copy.copy(self)
        narrower._getters = {field: self._getters[field] for field in fields}
        return narrower

    def post_id(self, own: str | int | None, record: Record | Source) -> str:
        """For a post with that id of its own, or with none."""
        if own is None:
            return f"{record.topic}:{record.partition}:{record.offset}"
        return f"{self.id_prefix}{own}"

    def _read(self, value: bytes, record: BareRecord) -> Outcome:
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

    def _map(self, value: dict[str, Any], record: BareRecord) -> Outcome:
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

    def _delete(self, row: dict[str, Any], record: BareRecord) -> Post | Skip:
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
