"""`upstander rebuild`: fill Redis again from Kafka."""

from upstander.cli.running import run_async
from upstander.settings.groups import StoreSettings


def rebuild(settings: StoreSettings) -> None:
    """Fill Redis again from the flags and incidents topics. Replicas may keep running."""
    run_async(_rebuild(settings))


async def _rebuild(settings: StoreSettings) -> None:
    from upstander.admin import rebuilding
    from upstander.kafka.topics import require_topics
    from upstander.state.opening import open_sinks

    await require_topics(settings, settings.own_topics)
    async with open_sinks(settings) as sinks:
        done = await rebuilding.rebuild(sinks)
    print(f"Restored {done.posts:,} posts; {done.incidents:,} incidents are in Redis.")
