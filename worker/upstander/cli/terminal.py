"""Output for people. Results go to stdout; everything else goes to stderr."""

import errno
import sys
from collections.abc import Iterable
from typing import Annotated

import msgspec
import regex
from rich.console import Console
from rich.text import Text
from typer import Option

JsonOption = Annotated[
    bool | None, Option("--json/--table", help="By default, a table on a terminal and else JSON.")
]


class _Results(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit on the spot, from inside whichever task was printing."""
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")


out = _Results(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

_ACTION_STYLES = {
    "flag": "bold red",
    "review": "yellow",
    "retract": "cyan",
    "allow": "green",
    "incident": "bold magenta",
}
_CONTROLS = regex.compile(r"[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\p{Bidi_Control}]")
_LONGEST_SHOWN = 300
_encode_lines = msgspec.json.Encoder().encode_lines


def say(message: str) -> None:
    err.print(message, soft_wrap=True)


def inert(text: str) -> str:
    """A user's text as one short line that cannot move the cursor or reorder its neighbours."""
    shown = _CONTROLS.sub(" ", text[:_LONGEST_SHOWN])
    return shown + "…" if len(text) > _LONGEST_SHOWN else shown


def wants_json(asked: bool | None = None) -> bool:
    """What was asked for, or else JSON unless the results go to a terminal."""
    return not sys.stdout.isatty() if asked is None else asked


def print_json(value: object) -> None:
    print_json_lines([value])


def print_json_lines(values: Iterable[object]) -> None:
    sys.stdout.buffer.write(_encode_lines(values))


def print_heading() -> None:
    out.print(f"{'ACTION':<11}{'SCORE':<7}{'POST':<13}TEXT", style="bold")


def print_row(action: str, score: float | None, post_id: str, text: str) -> None:
    """One row of a table that streams, so its columns have fixed widths."""
    row = Text.assemble(
        (f"{action:<11}", _ACTION_STYLES.get(action, "dim")),
        " " * 7 if score is None else f"{score:<7.2f}",
        (f"{inert(post_id):<12} ", "dim"),
        inert(text),
    )
    out.print(row, soft_wrap=True)
