"""A Metadata request that returns topic ids. The version that aiokafka sends has none.

A topic gets a new id when it is deleted and created again, and nothing else shows that reliably.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from aiokafka import errors
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.metadata import MetadataRequest_v4
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

from upstander.errors import AccessError

_STRING, _NODES, _TAGS = CompactString("utf-8"), CompactArray(Int32), ("tags", TaggedFields)
_TOPIC_ID = ("id_high", Int64), ("id_low", Int64)


class Cluster(NamedTuple):
    """The metadata of a Kafka cluster and of some of its topics."""

    id: str | None
    brokers: list[str]
    partitions: dict[str, int]
    """The number of partitions of each topic that was asked about and exists."""
    topic_ids: dict[str, str]
    """The ids of those topics. Before Kafka 2.8 there are none, so the name is used."""


class _ResponseV10(Response):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    _BROKER = ("node_id", Int32), ("host", _STRING), ("port", Int32), ("rack", _STRING), _TAGS
    _PARTITION = (
        *(("error_code", Int16), ("partition", Int32), ("leader", Int32), ("epoch", Int32)),
        *(("replicas", _NODES), ("isr", _NODES), ("offline_replicas", _NODES), _TAGS),
    )
    _TOPIC = (
        *(("error_code", Int16), ("topic", _STRING), *_TOPIC_ID, ("is_internal", Boolean)),
        *(("partitions", CompactArray(*_PARTITION)), ("operations", Int32), _TAGS),
    )
    SCHEMA = Schema(
        ("throttle_time_ms", Int32),
        ("brokers", CompactArray(*_BROKER)),
        ("cluster_id", _STRING),
        ("controller_id", Int32),
        ("topics", CompactArray(*_TOPIC)),
        ("operations", Int32),
        _TAGS,
    )


class _RequestV10(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION = 3, 10
    FLEXIBLE_VERSION = True
    RESPONSE_TYPE = _ResponseV10
    SCHEMA = Schema(
        ("topics", CompactArray(*_TOPIC_ID, ("topic", _STRING), _TAGS)),
        ("allow_auto_topic_creation", Boolean),
        ("include_cluster_operations", Boolean),
        ("include_topic_operations", Boolean),
        _TAGS,
    )


class MetadataRequest(Request[MetadataRequest_v4 | _RequestV10]):  # type: ignore[misc]
    """A request for metadata. It never creates a topic, even if the broker auto-creates them."""

    API_KEY = 3

    def __init__(self, topics: Iterable[str]) -> None:
        self._topics = list(topics)

    def build(self, version: type[Any]) -> Any:
        if version is _RequestV10:
            return version([(0, 0, name, {}) for name in self._topics], False, False, False, {})
        return version(self._topics, False)


def read_metadata(response: Any) -> Cluster:
    """Parses a Metadata response. Raises AccessError if we may not use one of the topics."""
    answer = response.to_object()
    addresses = [(broker["host"], broker["port"]) for broker in answer["brokers"]]
    brokers = [f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in addresses]
    cluster = Cluster(answer["cluster_id"], brokers, {}, {})
    for topic in answer["topics"]:
        name, error = topic["topic"], errors.for_code(topic["error_code"])
        if error is errors.TopicAuthorizationFailedError:
            raise AccessError(f"Kafka: no right to use the topic {name}; see docs/connecting.md")
        if error is errors.NoError:
            topic_id = (topic.get("id_high", 0) << 64 | topic.get("id_low", 0) % 2**64) % 2**128
            cluster.partitions[name] = len(topic["partitions"])
            cluster.topic_ids[name] = f"{topic_id:032x}" if topic_id else name
    return cluster
