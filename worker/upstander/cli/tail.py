"""`upstander tail`: follow flags and incidents."""

import contextlib
from typing import Annotated

from typer import BadParameter, Option

from upstander.cli import events
from upstander.cli.running import run_async
from upstander.records import Erased, Event, Incident
from upstander.settings.groups import KafkaSettings

_KINDS = ("flag", "review", "retract", "incident", "erased")


def tail(
    settings: KafkaSettings,
    only: Annotated[str | None, Option(help=f"Some of {','.join(_KINDS)}.")] = None,
    post: Annotated[str | None, Option(help="Only what names this post.")] = None,
    author: Annotated[str | None, Option(help="Only what names this author.")] = None,
    target: Annotated[str | None, Option(help="Only what names this target.")] = None,
    min_score: Annotated[float, Option(help="Hide flags and reviews below this score.")] = 0,
    group: Annotated[str | None, Option(help="Resume where this name stopped before.")] = None,
    new: Annotated[bool, Option("--new", help="Skip what is already there.")] = False,
    follow: Annotated[bool, Option(help="Wait for more, or exit at the end.")] = True,
    as_json: events.JsonOption = None,
) -> None:
    """Follow flags, retractions and incidents."""
    kinds = [kind.strip() for kind in only.split(",")] if only else _KINDS
    if not set(kinds) <= set(_KINDS):
        raise BadParameter(f"choose from {', '.join(_KINDS)}", param_hint="--only")
    asked = {"post": post, "author": author, "target": target}

    def is_wanted(message: Event | Incident | Erased) -> bool:
        named = _names(message)
        is_weak = (
            isinstance(message, Event) and message.action != "retract" and message.score < min_score
        )
        return (
            events.kind_of(message) in kinds
            and not is_weak
            and all(name is None or name in named.get(role, ()) for role, name in asked.items())
        )

    async def show() -> None:
        from upstander.client import following

        messages = following.follow(settings, group, from_start=not new, stop_at_end=not follow)
        async with contextlib.aclosing(messages):
            async for message in messages:
                if is_wanted(message):
                    events.print_message(message, as_json)

    run_async(show(), endless=follow)


def _names(message: Event | Incident | Erased) -> dict[str, tuple[str | None, ...]]:
    if isinstance(message, Event):
        return {
            "post": (message.post_id,),
            "author": (message.author_id,),
            "target": message.targets,
        }
    if isinstance(message, Incident):
        return {
            "post": message.post_ids,
            "author": message.author_ids,
            "target": (message.target_id,),
        }
    return {message.erased: (message.id,)}
