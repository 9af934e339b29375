"""Upstander flags bullying in a Kafka stream of posts."""
