"""The state in Redis, and the outbox that keeps Kafka consistent with it after any crash."""
