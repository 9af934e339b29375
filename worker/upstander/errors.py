"""Failures that a user can act on. Any other exception is a bug, and stops the process."""


class UpstanderError(Exception):
    """Its message names the cause, and holds neither a post's text nor a credential."""


class OutageError(UpstanderError):
    """Kafka or Redis did not do what was asked. The worker retries and holds its offset."""


class AccessError(OutageError):
    """A server refused our credentials or rights. At start it is fatal; later it is retried."""


class ModelError(UpstanderError):
    """The model raised, or gave something other than probabilities."""


class MissingExtraError(UpstanderError):
    def __init__(self, extra: str, cause: ModuleNotFoundError) -> None:
        super().__init__(
            f"this command needs the '{extra}' extra ({cause.name} is not installed): "
            f"in a checkout, `uv run --extra {extra} upstander ...` or `pip install '.[{extra}]'`"
        )
