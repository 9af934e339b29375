"""Builds the command line, and prints a failure that the user can act on as one line."""

import io
import sys
from importlib import metadata
from typing import Annotated

import typer

from upstander.cli.commands import COMMANDS
from upstander.cli.help import CommandHelp, MainHelp
from upstander.cli.options import with_settings
from upstander.cli.terminal import say
from upstander.errors import UpstanderError

app = typer.Typer(
    cls=MainHelp,
    no_args_is_help=True,
    add_completion=False,
    # Typer's own tracebacks can show local variables, which hold posts and passwords.
    pretty_exceptions_enable=False,
    epilog="For a command's options and an example: upstander COMMAND --help",
)
for group, function, example in COMMANDS:
    epilog = f"Example:\n\nupstander {function.__name__} {example}"
    app.command(cls=CommandHelp, rich_help_panel=group, epilog=epilog)(with_settings(function))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"upstander {metadata.version('upstander')}")
        raise typer.Exit


@app.callback()
def _upstander(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Flag bullying in a Kafka stream of posts. New here? Try `upstander demo`."""


def run_command() -> None:
    """Runs the command that the process's arguments name."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal can show every post.
    try:
        app(prog_name="upstander")
    except (UpstanderError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
