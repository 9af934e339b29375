"""Debezium's change events, reduced to the row that they are about."""

import base64
from typing import Any, NamedTuple

from upstander.fields import read_flag
from upstander.records import Fault, Skip

_UNAVAILABLE = "__debezium_unavailable_value"
_UNAVAILABLE_BYTES = base64.b64encode(_UNAVAILABLE.encode()).decode()
_ROW_OPERATIONS = ("c", "r", "u", "d")
_OTHER_OPERATIONS = ("t", "m")  # A truncate, and a logical decoding message.


class Change(NamedTuple):
    row: dict[str, Any]
    deleted: bool
    is_update: bool


def unwrap(value: Any) -> Any:
    """Takes off the wrapper that Kafka Connect puts around keys and values, if it is there."""
    if isinstance(value, dict) and value.keys() == {"schema", "payload"}:
        return value["payload"]
    return value


def read_change(event: Any) -> Change | Skip | Fault:
    """Reads an envelope, or a row that the ExtractNewRecordState transform has flattened."""
    if not isinstance(event, dict):
        return Fault("not_an_object", "the change event is not an object")
    operation = event.get("op")
    if operation in _OTHER_OPERATIONS and "source" in event:
        return Skip("filtered")
    if operation not in _ROW_OPERATIONS or not event.keys() & {"before", "after"}:
        return Change(event, read_flag(event.get("__deleted")), event.get("__op") == "u")
    row = event.get("before" if operation == "d" else "after")
    if operation == "d":
        return Change(row if isinstance(row, dict) else {}, deleted=True, is_update=False)
    if not isinstance(row, dict):
        return Fault("not_an_object", "`after` in the change event is not an object")
    return Change(row, deleted=False, is_update=operation == "u")


def withheld(row: dict[str, Any]) -> dict[str, Any]:
    """The row with None for each large, unchanged column that the database did not send."""
    return {
        name: None if value in (_UNAVAILABLE, _UNAVAILABLE_BYTES) else value
        for name, value in row.items()
    }
