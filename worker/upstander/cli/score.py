"""`upstander score`: verdicts for a file or one text, with no broker."""

import sys
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, BadParameter, Option

from upstander.cli import terminal
from upstander.cli.inputs import NumberedPost, Reading
from upstander.cli.models import load_moderator
from upstander.fields import whole_characters
from upstander.files.lines import STDIN
from upstander.files.rows import BadRow
from upstander.moderator import Moderator
from upstander.records import Post, Verdict
from upstander.settings.groups import FileSettings, ModelSettings


def score(
    model_settings: ModelSettings,
    file_settings: FileSettings,
    file: Annotated[Path | None, Argument(help="A file of posts, or - for stdin.")] = None,
    text: Annotated[list[str] | None, Option(help="Score this text. May be repeated.")] = None,
) -> None:
    """Score posts, in order: a table on a terminal, JSON Lines when piped."""
    if (file and text) or not (file or text or not sys.stdin.isatty()):
        raise BadParameter("give either a FILE or --text")
    moderator = load_moderator(model_settings)
    terminal.say(moderator.describe())
    if not terminal.wants_json():
        terminal.print_heading()
    given = [NumberedPost(n, n, Post(whole_characters(t))) for n, t in enumerate(text or [], 1)]
    with Reading(file or STDIN, file_settings) as reading:
        for batch in [given] if given else reading.batches():
            _print_verdicts(batch, moderator, reading)


def _print_verdicts(batch: list[NumberedPost], moderator: Moderator, reading: Reading) -> None:
    verdicts = moderator.judge([item.post.text for item in batch])
    show = _print_json if terminal.wants_json() else _print_row
    for index, item in enumerate(batch):
        if index in verdicts.failed:
            reading.reject(BadRow(item.line, "the model failed on this text"))
        else:
            show(item, verdicts[index])
    sys.stdout.flush()


def _print_row(item: NumberedPost, verdict: Verdict) -> None:
    action = "unreadable" if verdict.unreadable else verdict.action
    terminal.print_row(action, verdict.score, item.id, item.post.text)


def _print_json(item: NumberedPost, verdict: Verdict) -> None:
    terminal.print_json({"id": item.id, **msgspec.to_builtins(verdict)})
