"""Delimited text as spreadsheets and scripts write it."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct

from upstander.files.columns import Columns
from upstander.files.lines import MAX_LINE_CHARS, Line

_DELIMITERS = ",\t;|"


class Header(NamedTuple):
    position: int
    """Of its line, among those that were searched."""
    delimiter: str
    names: list[str]


class Cells(Struct, frozen=True, gc=False):
    line: int
    values: list[str]
    problem: str | None = None


def find_header(lines: Sequence[Line], columns: Columns) -> Header | None:
    """The line that names the most fields, text among them. Titles may stand above it."""
    csv.field_size_limit(MAX_LINE_CHARS + 1)
    best, best_fit = None, (0, 0, 0)
    for index, line in enumerate(lines):
        for delimiter in _DELIMITERS:
            names = next(csv.reader([line.text], delimiter=delimiter, skipinitialspace=True))
            fields = columns.match(names)
            is_plausible = len(fields) > 1 or _are_titles(lines[:index], delimiter, len(names))
            fit = len(fields), -index, len(names)
            if "text" in fields and is_plausible and fit > best_fit:
                best, best_fit = Header(index, delimiter, names), fit
    return best


def _are_titles(lines: Sequence[Line], delimiter: str, width: int) -> bool:
    """Below full rows, a lone `comment` or `post` is somebody's data and not a column's name."""
    rows = (line.text.strip().split(delimiter) for line in lines)
    return all(len(list(filter(None, cells))) < width for cells in rows)


def read_cells(lines: Iterator[Line], header: Header) -> Iterator[Cells]:
    """The rows under the header. A stray quote costs its own row, never those that follow."""
    source = _Rewindable(lines)
    width = len(header.names)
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
        elif any(value.strip() for value in values[width:]):
            problem = problem or (
                f"{len(values)} cells under {width} columns: "
                f"put quotes around a cell that holds {header.delimiter!r}"
            )
        if problem or (any(value.strip() for value in values) and values != header.names):
            yield Cells(first.number, values, problem)


def _are_whole_rows(lines: Sequence[Line], width: int) -> bool:
    """Many TSV files quote nothing, so two posts' own quotes can look like one cell's."""
    return width > 1 and all(line.text.count("\t") == width - 1 for line in lines)


class _Rewindable:
    """Feeds lines to the CSV parser, and can take back those that a stray quote swallowed."""

    def __init__(self, lines: Iterator[Line]) -> None:
        self.taken: list[Line] = []
        self._lines = lines
        self._returned: deque[Line] = deque()

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        line = self._returned.popleft() if self._returned else next(self._lines)
        self.taken.append(line)
        return line.text

    def keep_first_only(self) -> None:
        self._returned.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]
