"""The state in Redis, and the outbox that keeps Kafka in step with it after any crash."""
