"""The settings that Upstander gives the topics that it creates, and how it recognises them."""

from collections.abc import Mapping
from typing import NamedTuple

from upstander.settings.groups import KafkaSettings
from upstander.times import DAY_MS

DEAD_LETTER_DAYS = 14
DEAD_LETTER_BYTES = 8 * 2**20
"""The largest dead letter. Managed clusters refuse a topic that allows more."""

ESSENTIAL = ("cleanup.policy", "retention.ms")
"""A cluster's policy may forbid the other settings, and the topic is then created without them."""


class TopicConfig(NamedTuple):
    values: Mapping[str, str]
    """Every setting, or none if we have no right to see them."""
    overrides: Mapping[str, str]
    """The settings that the topic has of its own, and does not take from the broker."""

    @property
    def policies(self) -> set[str]:
        return {each.strip() for each in self.values.get("cleanup.policy", "").split(",")} - {""}

    @property
    def retention_ms(self) -> int:
        return int(self.values.get("retention.ms", -1))


def config_for(settings: KafkaSettings, topic: str, retention_ms: int) -> dict[str, str]:
    """Returns the settings with which Upstander creates a topic."""
    if topic in (settings.flags_topic, settings.incidents_topic):
        return events_config(retention_ms)
    if topic == settings.dead_letter_topic:
        return {
            "cleanup.policy": "delete",
            "retention.ms": str(DEAD_LETTER_DAYS * DAY_MS),
            "segment.ms": str(DAY_MS),
            "max.message.bytes": str(DEAD_LETTER_BYTES),
        }
    return {"cleanup.policy": "compact"} if topic == settings.erasures_topic else {}


def cleaning_period_ms(retention_ms: int) -> int:
    """Returns how often old events are cleaned away: daily, unless the retention is short."""
    return max(min(DAY_MS, retention_ms // 4), 1)


def events_config(retention_ms: int) -> dict[str, str]:
    """Returns the settings of the flags and incidents topics."""
    period_ms = cleaning_period_ms(retention_ms)
    return {
        "cleanup.policy": "compact,delete",
        "retention.ms": str(retention_ms),
        "segment.ms": str(period_ms),  # Kafka compacts only segments that it has closed.
        "min.compaction.lag.ms": str(period_ms),  # A consumer that far behind sees every event.
        "max.compaction.lag.ms": str(2 * period_ms),
        "delete.retention.ms": str(period_ms),
    }


def is_current(config: TopicConfig) -> bool:
    """Whether this release created the flags or incidents topic, going by its settings."""
    return config.overrides == events_config(config.retention_ms)


def is_from_first_release(config: TopicConfig) -> bool:
    """Whether release 0.1.0 created it. Its settings keep erased events for over a week."""
    return config.overrides == {
        "cleanup.policy": "compact,delete",
        "retention.ms": str(config.retention_ms),
        "min.compaction.lag.ms": str(DAY_MS),
        "max.compaction.lag.ms": str(7 * DAY_MS),
    }


def policy_problem(settings: KafkaSettings, topic: str, config: TopicConfig) -> str | None:
    """Says so if one of Upstander's topics has another cleanup policy than it should."""
    wanted = config_for(settings, topic, DAY_MS).get("cleanup.policy")
    if not wanted or not config.policies or config.policies == set(wanted.split(",")):
        return None
    return f"cleanup.policy is {config.values['cleanup.policy']}, and should be {wanted}"
