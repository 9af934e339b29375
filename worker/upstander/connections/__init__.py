"""Reaches Kafka and Redis, and names the cause when it cannot."""
