"""What every command that reads a file shares: its options, progress and bad-row reports."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Self

import typer
from msgspec import Struct
from msgspec.structs import replace

from upstander.cli.pipes import with_pauses
from upstander.cli.terminal import say
from upstander.decoding.fields import make_post
from upstander.errors import UpstanderError
from upstander.files.lines import STDIN
from upstander.files.rows import BadRow, InputFile, Row, read_rows
from upstander.monitoring.progress import Progress
from upstander.settings.groups import FileSettings
from upstander.types import MAX_BATCH_TEXTS, Fault, Post

_BAD_ROWS_NAMED = 100
_ROWS_BETWEEN_LOOKS = 64  # At the clock.
_BATCH_CHARS = 2**21


class NumberedPost(Struct, frozen=True, gc=False):
    position: int
    """Among the file's rows, from 1."""
    line: int
    post: Post

    @property
    def id(self) -> str:
        return self.post.id or str(self.position)

    def with_id(self) -> "NumberedPost":
        return replace(self, post=replace(self.post, id=self.id))


class Reading:
    """One pass over a file. On leaving, bad rows become exit status 1, unless `tolerant`."""

    def __init__(
        self,
        path: Path,
        settings: FileSettings,
        label_column: str | None = None,
        tolerant: bool = False,
    ) -> None:
        chosen = {"text": settings.text_column, "id": settings.id_column, "label": label_column}
        columns = {field: name for field, name in chosen.items() if name}
        self._file = InputFile(path, settings.format, settings.encoding, columns)
        self._tolerant = tolerant
        self._rows = 0
        self._bad_rows = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if error_type is None and self._bad_rows:
            summary = f"{self._file.path}: {self._bad_rows:,} of {self._rows:,} rows were left out"
            if self._bad_rows >= self._rows:
                raise UpstanderError(f"{summary}; see the --format and --*-column options")
            say(summary)
            if not self._tolerant:
                raise typer.Exit(1)

    def rows(self, required: Sequence[str] = ()) -> Iterator[Row]:
        progress = Progress(say, "rows read")
        for row in read_rows(self._file, required):
            self._rows += 1
            if isinstance(row, BadRow):
                self.reject(row)
            else:
                yield row
            if not self._rows % _ROWS_BETWEEN_LOOKS:
                progress.reach(self._rows)
        if not self._rows:
            say(f"{self._file.path} has no rows")

    def batches(
        self, size: Callable[[], int] = lambda: MAX_BATCH_TEXTS
    ) -> Iterator[list[NumberedPost]]:
        """Posts in order. A file that breaks off gives those before the break, and then raises.

        While a pipe is quiet, a batch comes at once with what there is, which may be nothing.
        """
        posts = with_pauses(self._posts()) if self._file.path == STDIN else self._posts()
        batch: list[NumberedPost] = []
        chars, most = 0, size()
        try:
            for item in posts:
                if item:
                    batch.append(item)
                    chars += len(item.post.text)
                if item is None or len(batch) == most or chars > _BATCH_CHARS:
                    yield batch
                    batch, chars, most = [], 0, size()
        except UpstanderError:
            yield batch
            raise
        yield batch

    def _posts(self) -> Iterator[NumberedPost]:
        text_column = self._file.columns.get("text", "text")
        for row in self.rows():
            post = make_post(row.fields, text_column)
            if isinstance(post, Fault):
                self.reject(BadRow(row.line, post.detail))
            else:
                yield NumberedPost(self._rows, row.line, post)

    def reject(self, row: BadRow) -> None:
        self._bad_rows += 1
        if self._bad_rows <= _BAD_ROWS_NAMED:
            say(f"{self._file.path}, line {row.line}: {row.cause}")
