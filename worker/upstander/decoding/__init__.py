"""Turns a Kafka record into a post, a skip or a fault."""
