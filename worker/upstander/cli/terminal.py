"""Prints to the terminal. Results go to stdout, and messages go to stderr."""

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
    bool | None, Option("--json/--table", help="By default, a table; JSON when piped.")
]


class _Results(Console):
    def on_broken_pipe(self) -> None:
        """Raises the error. By default Rich exits at once, from whichever task was printing."""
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
    """Prints a message on stderr."""
    err.print(message, soft_wrap=True)


def printable(text: str) -> str:
    """Makes a user's text safe to print: one short line, with no control characters."""
    shown = _CONTROLS.sub(" ", text[:_LONGEST_SHOWN])
    return shown + "…" if len(text) > _LONGEST_SHOWN else shown


def wants_json(asked: bool | None = None) -> bool:
    """Returns the user's choice. With none, output is JSON unless stdout is a terminal."""
    return not sys.stdout.isatty() if asked is None else asked


def print_json(value: object) -> None:
    print_json_lines([value])


def print_json_lines(values: Iterable[object]) -> None:
    sys.stdout.buffer.write(_encode_lines(values))


def print_heading() -> None:
    out.print(f"{'ACTION':<11}{'SCORE':<7}{'POST':<13}TEXT", style="bold")


def print_row(action: str, score: float | None, post_id: str, text: str) -> None:
    """Prints one row. The columns have fixed widths, because later rows are not yet known."""
    row = Text.assemble(
        (f"{action:<11}", _ACTION_STYLES.get(action, "dim")),
        " " * 7 if score is None else f"{score:<7.2f}",
        (f"{printable(post_id):<12} ", "dim"),
        printable(text),
    )
    out.print(row, soft_wrap=True)
