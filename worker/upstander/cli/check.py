"""`upstander check`: test everything that the worker needs, and change nothing."""

from typing import Annotated

import typer

from upstander.cli import terminal
from upstander.cli.running import run_async
from upstander.settings.groups import Settings

_STYLES = {"ok": "green", "note": "yellow", "FAILED": "bold red", "": ""}


def check(
    settings: Settings,
    show: Annotated[int, typer.Option(min=0, help="Records to show from each topic.")] = 5,
) -> None:
    """Test the model, Kafka, access rights and Redis, and read real records as the worker would."""
    from upstander.admin.check import run_checks

    async def report() -> bool:
        passed = True
        async for status, text, untrusted in run_checks(settings, show):
            terminal.out.print(f"{status:<7}", style=_STYLES[status], end="")
            terminal.out.print(text, *map(terminal.printable, untrusted), soft_wrap=True)
            passed &= status != "FAILED"
        return passed

    if not run_async(report()):
        raise typer.Exit(1)
