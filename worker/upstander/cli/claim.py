"""`upstander claim`: move a Redis namespace to another group, other topics or another cluster."""

from upstander.cli.running import run_async
from upstander.settings.groups import Settings


def claim(settings: Settings) -> None:
    """Give the Redis namespace to this group and these topics. The old owner's replicas stop."""
    run_async(_claim(settings))


async def _claim(settings: Settings) -> None:
    from upstander.kafka.topics import describe
    from upstander.state import ownership
    from upstander.state.database import open_database

    owner = ownership.Owner.of(settings, (await describe(settings, [])).id, settings.group)
    async with open_database(settings) as database:
        await ownership.claim(database, owner)
    print(
        f"The namespace {settings.namespace} now belongs to the group {settings.group}, "
        f"which publishes to {settings.flags_topic} and {settings.incidents_topic}."
    )
