"""Debezium's change events, reduced to the row that they are about."""

from typing import Any, NamedTuple

from upstander.decoding.fields import read_flag
from upstander.types import Fault, Skip

UNAVAILABLE = "__debezium_unavailable_value"
"""Stands for a large column that an update did not change."""

_ROW_OPERATIONS = ("c", "r", "u", "d")
_OTHER_OPERATIONS = ("t", "m")  # A truncate, and a logical decoding message.


class RowChange(NamedTuple):
    row: dict[str, Any]
    deleted: bool


def unwrap(value: Any) -> Any:
    """Takes off the wrapper that Kafka Connect puts around keys and values, if it is there."""
    if isinstance(value, dict) and value.keys() == {"schema", "payload"}:
        return value["payload"]
    return value


def read_change(value: dict[str, Any]) -> RowChange | Skip | Fault:
    """Reads an envelope, or a row that the ExtractNewRecordState transform has flattened."""
    event = unwrap(value)
    if event is None:  # A tombstone, from a converter that wraps even those.
        return RowChange({}, deleted=True)
    if not isinstance(event, dict):
        return Fault("not_an_object", "the change event is not an object")
    operation = event.get("op")
    if operation in _OTHER_OPERATIONS and "source" in event:
        return Skip("filtered")
    if operation not in _ROW_OPERATIONS or not event.keys() & {"before", "after"}:
        return RowChange(event, read_flag(event.get("__deleted")))
    deleted = operation == "d"
    row = event.get("before" if deleted else "after")
    if isinstance(row, dict):
        return RowChange(row, deleted)
    if deleted:
        return RowChange({}, deleted)
    return Fault("not_an_object", "`after` in the change event is not an object")
