"""Reads a post's fields from the many forms in which producers write them.

Every reader of an optional field returns None for a value that it cannot read, and never raises.
"""

import hashlib
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, TypeGuard

from upstander.times import from_ms, to_ms, unix_to_ms
from upstander.types import MAX_ID_CHARS, MAX_REVISION, Fault, Post

_TRUE = frozenset({"true", "t", "yes", "y", "1", "1.0"})
_EXACT_FLOATS_BELOW = 2**53


def make_post(values: Mapping[str, Any], text_source: str = "text") -> Post | Fault:
    """Builds a post from raw values, which are keyed by the names of the post's fields."""
    text, deleted = values.get("text"), "deleted" in values and read_boolean(values["deleted"])
    if deleted:
        text = ""
    elif text is None:
        return Fault("no_text", f"there is no text at `{text_source}`")
    elif not isinstance(text, str):
        return Fault("bad_text", f"`{text_source}` is not a string")
    optional = {}
    for name in values:
        if name in _READERS and values[name] is not None:
            optional[name] = _READERS[name](values[name])
    return Post(replace_lone_surrogates(text), deleted=deleted, **optional)


def replace_lone_surrogates(text: str) -> str:
    """Replaces each half of a cut surrogate pair, which UTF-8 cannot hold, with U+FFFD."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def read_id(value: object) -> str | None:
    """Reads a string or a number as an id.

    An over-long id becomes its digest, so that edits still find their post. A float that is too
    large to be exact is dropped, because rounding would merge different posts.
    """
    if type(value) is str and value.isascii() and 0 < len(value) <= MAX_ID_CHARS:
        return value
    if type(value) is float:
        if not abs(value) < _EXACT_FLOATS_BELOW:
            return None
        value = int(value) if value.is_integer() else value
    if not _is_number_or_text(value) or value == "":
        return None
    text = replace_lone_surrogates(str(value))
    if len(text) > MAX_ID_CHARS:
        return f"sha256:{hashlib.sha256(text.encode()).hexdigest()}"
    return text


def read_boolean(value: object) -> bool:
    return value is True or (_is_number_or_text(value) and str(value).strip().lower() in _TRUE)


def read_time(value: object) -> datetime | None:
    """Reads ISO 8601, which is UTC unless it says otherwise, or Unix time in s, ms, µs or ns."""
    if not _is_number_or_text(value):
        return None
    try:
        if not _is_dated(value):
            return from_ms(unix_to_ms(float(value)))
        moment = datetime.fromisoformat(str(value).upper().removesuffix("UTC").strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def read_revision(value: object) -> int | None:
    """Reads a number as it is, and a written date and time as Unix milliseconds."""
    if not _is_number_or_text(value):
        return None
    try:
        moment = read_time(value) if _is_dated(value) else None
        revision = to_ms(moment) if moment else int(Decimal(value).min(MAX_REVISION + 1).max(-1))
    except (ValueError, ArithmeticError):
        return None
    return revision if 0 <= revision <= MAX_REVISION else None


def _is_number_or_text(value: object) -> TypeGuard[str | int | float]:
    return type(value) in (str, int, float)


def _is_dated(value: object) -> bool:
    return isinstance(value, str) and "-" in value


_READERS: dict[str, Callable[[object], Any]] = {
    **dict.fromkeys(("id", "author_id", "target_id", "thread_id"), read_id),
    "created_at": read_time,
    "revision": read_revision,
}
