"""Splits the lines of a CSV or TSV file into cells, and recovers from stray quotes."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence

from msgspec import Struct

from upstander.files.headers import Header
from upstander.files.lines import MAX_LINE_CHARS, Line


class Cells(Struct, frozen=True, gc=False):
    """One row of a table, or the reason why it cannot be read."""

    line: int
    values: list[str]
    problem: str | None = None


def read_cells(lines: Iterator[Line], header: Header) -> Iterator[Cells]:
    """Streams the rows under the header. A stray quote spoils only its own row."""
    source = _Rewindable(lines)
    width = len(header.names)
    # A spreadsheet adds unnamed columns for a text that it split at an unquoted delimiter.
    is_text_last = not "".join(header.names[header.text_position + 1 :]).strip()
    used_width = header.text_position + 1 if is_text_last else width
    rows = csv.reader(source, delimiter=header.delimiter, strict=True, skipinitialspace=True)
    while True:
        source.taken.clear()
        try:
            values = next(rows)
            misquoted = len(source.taken) > 1 and (
                len(values) > width or _are_whole_rows(source.taken, width)
            )
        except StopIteration:
            return
        except csv.Error:
            misquoted = True
        first = source.taken[0]
        if misquoted:
            source.keep_first_only()
            values = first.text.rstrip("\n").split(header.delimiter)
        problem = next((line.problem for line in source.taken if line.problem), None)
        if width == 1 and (misquoted or len(values) > 1):
            values = ["".join(line.text for line in source.taken).rstrip("\n")]
        elif misquoted and len(values) != width:
            problem = problem or "a quote is not closed, or is not doubled inside a quoted cell"
        elif "".join(values[used_width:]).strip():
            problem = problem or (
                f"{len(values)} cells under {used_width} columns: "
                f"put quotes around a cell that holds {header.delimiter!r}"
            )
        # Joined files repeat their header. In a single column, the same word may be a post.
        is_header = values == header.names and width > 1
        if problem or ("".join(values).strip() and not is_header):
            yield Cells(first.number, values, problem)


def _are_whole_rows(lines: Sequence[Line], width: int) -> bool:
    """Many TSV files quote nothing, so the quotes in two posts can look like one quoted cell."""
    return width > 1 and all(line.text.count("\t") == width - 1 for line in lines)


class _Rewindable:
    """Feeds lines to the CSV parser, and can take back those that a stray quote swallowed.

    Attributes:
        taken: The lines of the present row. The caller clears it before each row.
    """

    def __init__(self, lines: Iterator[Line]) -> None:
        self.taken: list[Line] = []
        self._lines = lines
        self._returned: deque[Line] = deque()
        self._row_chars = 0

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        if not self.taken:
            self._row_chars = 0
        elif self._returned:
            # The next line was read inside a quote before, and that row failed. Stopping here
            # means that no line is parsed more than twice.
            raise csv.Error("the quote is not closed")
        elif self._row_chars > MAX_LINE_CHARS:
            raise csv.Error("the row is too long")
        line = self._returned.popleft() if self._returned else next(self._lines)
        self.taken.append(line)
        self._row_chars += len(line.text)
        return line.text

    def keep_first_only(self) -> None:
        """Takes back all but the row's first line, so that they are read again."""
        self._returned.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]
