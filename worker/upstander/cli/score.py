"""`upstander score`: verdicts for a file or one text, with no broker."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, BadParameter, Option

from upstander.cli import terminal
from upstander.cli.inputs import Reading
from upstander.cli.models import load_moderator
from upstander.errors import UpstanderError
from upstander.fields import whole_characters
from upstander.files.lines import STDIN
from upstander.files.rows import BadRow
from upstander.moderator import Moderator
from upstander.records import Verdict
from upstander.settings.groups import FileSettings, ModelSettings

_BATCH_POSTS = 4096
_BATCH_CHARS = 4 * 2**20


class _Item(msgspec.Struct):
    id: str
    text: str
    line: int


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
    if sys.stdout.isatty():
        terminal.print_heading()
    with Reading(file or STDIN, file_settings) as reading:
        items: Iterable[_Item] = (
            [_Item(str(n), whole_characters(each), n) for n, each in enumerate(text, 1)]
            if text
            else (
                _Item(post.id or str(reading.position), post.text, reading.line)
                for post in reading.posts()
            )
        )
        for batch in _batches(items):
            _print_verdicts(batch, moderator, reading)


def _batches(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    batch: list[_Item] = []
    chars = 0
    try:
        for item in items:
            batch.append(item)
            chars += len(item.text)
            if len(batch) == _BATCH_POSTS or chars > _BATCH_CHARS:
                yield batch
                batch, chars = [], 0
    except UpstanderError:  # A file that breaks off still gives what came before.
        yield batch
        raise
    yield batch


def _print_verdicts(batch: list[_Item], moderator: Moderator, reading: Reading) -> None:
    verdicts = moderator.judge([item.text for item in batch])
    show = _print_row if sys.stdout.isatty() else _print_json
    for index, item in enumerate(batch):
        if index in verdicts.failed:
            reading.reject(BadRow(item.line, "the model failed on this text"))
        else:
            show(item, verdicts[index])
    sys.stdout.flush()


def _print_row(item: _Item, verdict: Verdict) -> None:
    action = "unreadable" if verdict.unreadable else verdict.action
    terminal.print_row(action, verdict.score, item.id, item.text)


def _print_json(item: _Item, verdict: Verdict) -> None:
    terminal.print_json({"id": item.id, **msgspec.to_builtins(verdict)})
