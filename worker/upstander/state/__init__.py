"""Writes flags and incidents to Redis and Kafka, so that the two agree after any crash."""
