"""Kafka clients, topics and rights, with errors that name their cause."""
