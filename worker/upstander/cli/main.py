"""Assembles the commands, and turns failures that users can act on into one line."""

import io
import sys
from importlib import metadata
from typing import Annotated

import typer

from upstander.cli import check, demo, erase, lookup, rebuild, replay, run, score, send, tail
from upstander.cli.build import (
    adopt,
    compare,
    distil,
    evaluate,
    export,
    label,
    recipes,
    train,
    tune,
)
from upstander.cli.options import with_settings
from upstander.cli.terminal import say
from upstander.errors import UpstanderError

# Typer's own tracebacks can show local variables, which hold posts and passwords.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    *(demo.demo, run.run, check.check, score.score, send.send, tail.tail, lookup.lookup),
    *(erase.erase, replay.replay, rebuild.rebuild, evaluate.evaluate, tune.tune, train.train),
    *(export.export, compare.compare, recipes.recipes, adopt.adopt, label.label, distil.distil),
):
    app.command()(with_settings(command))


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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal can show every post.
    try:
        app(prog_name="upstander")
    except (UpstanderError, OSError) as error:
        say(f"Error: {error}")
        sys.exit(1)
