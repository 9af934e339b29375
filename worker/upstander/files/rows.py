"""The one reader of users' files: any supported form in, rows of named fields out."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import regex
from msgspec import Struct

from upstander.decoding.fields import parse_object
from upstander.errors import UpstanderError
from upstander.files.columns import Columns
from upstander.files.lines import Line, read_lines
from upstander.files.tables import find_header, read_cells
from upstander.types import Fault

Format = Literal["jsonl", "csv", "tsv", "text"]

_BY_SUFFIX: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
}
_HEADER_SEARCH_LINES = 20
_MANGLED_ID = regex.compile(r"(\d+)[.,]0|\d(?:[.,]\d{1,5})?E\+\d+")
_JSON_OBJECT = regex.compile(r'\s*\{\s*"[^"]*"\s*:')
_JSON_DOCUMENT = regex.compile(r"\s*(\{\s*$|\[\s*($|\{))")


class Row(Struct, frozen=True, gc=False):
    line: int
    fields: dict[str, Any]


class BadRow(NamedTuple):
    line: int
    cause: str


@dataclass(frozen=True)
class InputFile:
    """A file, and whatever the user said about it. The rest is worked out from its content."""

    path: Path
    format: Format | None = None
    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


def read_rows(file: InputFile, required: Sequence[str] = ()) -> Iterator[Row | BadRow]:
    """Streams the rows in order. Raises only when the file as a whole cannot be understood."""
    lines = itertools.dropwhile(_is_blank, read_lines(file.path, file.encoding))
    head = list(itertools.islice(lines, 1))
    if not head:
        return
    columns = Columns(file.columns)
    form = file.format or _format_of(file.path, head[0], columns)
    if form == "text":
        yield from _text_rows(itertools.chain(head, lines))
    elif form == "jsonl":
        if _JSON_DOCUMENT.match(head[0].text):
            raise UpstanderError(
                f"{file.path} is one JSON document, and JSON Lines has one object a line: "
                "convert it with `jq -c '.[]'`, or `jq -c .` for a single post"
            )
        yield from _json_rows(itertools.chain(head, lines), columns)
    else:
        head += itertools.islice(lines, _HEADER_SEARCH_LINES)
        yield from _table_rows(file.path, head, lines, columns, required)


def _format_of(path: Path, first: Line, columns: Columns) -> Format:
    for suffix in reversed(path.suffixes[-2:]):
        if form := _BY_SUFFIX.get(suffix.lower()):
            return form
    if _JSON_OBJECT.match(first.text) or _JSON_DOCUMENT.match(first.text):
        return "jsonl"
    header = find_header([first], columns)
    fields = columns.match(header.names) if header else {}
    is_prose = len(fields) < 2 and (", " in first.text or "; " in first.text)
    return "csv" if columns.chosen or (header and not is_prose) else "text"


def _text_rows(lines: Iterable[Line]) -> Iterator[Row | BadRow]:
    for line in itertools.filterfalse(_is_blank, lines):
        if line.problem:
            yield BadRow(line.number, line.problem)
        else:
            yield Row(line.number, {"text": line.text.rstrip("\n")})


def _json_rows(lines: Iterable[Line], columns: Columns) -> Iterator[Row | BadRow]:
    unseen = set(columns.chosen)

    @functools.lru_cache(64)
    def keys_of(*names: str) -> dict[str, str] | None:
        """Each field's key, or None if the keys are just the fields' own names."""
        keys = {field: names[position] for field, position in columns.match(names).items()}
        unseen.difference_update(keys)
        return None if keys == dict(zip(names, names, strict=True)) else keys

    for line in lines:
        if line.problem:
            yield BadRow(line.number, line.problem)
        elif isinstance(parsed := parse_object(line.text.encode()), Fault):
            if not _is_blank(line):
                yield BadRow(line.number, parsed.detail)
        elif (keys := keys_of(*parsed)) is None:
            yield Row(line.number, parsed)
        else:
            yield Row(line.number, {field: parsed[key] for field, key in keys.items()})
    if unseen:
        raise UpstanderError(columns.missing(min(unseen)))


def _table_rows(
    path: Path, head: list[Line], rest: Iterator[Line], columns: Columns, required: Sequence[str]
) -> Iterator[Row | BadRow]:
    header = find_header(head, columns)
    if header is None:
        raise UpstanderError(
            f"{path}: {columns.missing('text')}. "
            "For a file with one post a line and no header, pass --format text"
        )
    positions = columns.match(header.names)
    for name in (*required, *columns.chosen):
        if name not in positions:
            raise UpstanderError(f"{path}: {columns.missing(name)}")
    for cells in read_cells(itertools.chain(head[header.position + 1 :], rest), header):
        if cells.problem:
            yield BadRow(cells.line, cells.problem)
        else:
            values = cells.values
            present = ((name, at) for name, at in positions.items() if at < len(values))
            yield Row(cells.line, {name: _as_meant(name, values[at]) for name, at in present})


def _as_meant(field: str, cell: str) -> str:
    """Undoes what spreadsheets do to numeric ids. Rounded ones would merge different posts."""
    cell = cell.strip()
    if field.endswith("id") and (mangled := _MANGLED_ID.fullmatch(cell)):
        return mangled[1] or ""
    return cell


def _is_blank(line: Line) -> bool:
    return not line.text.strip("\x1a \t\n\xa0\u200b")
