"""Reads a user's file, in any supported format, as rows of named fields."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

import regex
from msgspec import Struct

from upstander.decoding.codecs import parse_object
from upstander.errors import UpstanderError
from upstander.files.columns import Columns, normalize
from upstander.files.headers import Header, find_header
from upstander.files.lines import Line, read_lines
from upstander.files.tables import Cells, read_cells
from upstander.monitoring.progress import Say
from upstander.types import Fault

Format = Literal["jsonl", "csv", "tsv", "text"]

_BY_SUFFIX: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
}
_MAX_TITLE_LINES = 20
_ID_AS_FLOAT = regex.compile(r"(?P<whole>\d+)[.,]0|\d(?:[.,]\d+)?[Ee]\+[1-9]\d+")
_JSON_OBJECT = regex.compile(r'\s*\{\s*"[^"]*"\s*:')
_JSON_DOCUMENT = regex.compile(r"\s*(\{\s*$|\[\s*($|\{))")


class Row(Struct, frozen=True, gc=False):
    """A row's values by field name, and the line on which it starts."""

    line: int
    fields: dict[str, Any]


class BadRow(NamedTuple):
    """A row that cannot be used. The cause never quotes it."""

    line: int
    cause: str


@dataclass(frozen=True)
class InputFile:
    """A file, and whatever the user said about it. The rest is worked out from its content."""

    path: Path
    format: Format | None = None
    encoding: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)


def read_rows(file: InputFile, say: Say, required: Sequence[str] = ()) -> Iterator[Row | BadRow]:
    """Streams the rows in order. Raises only when the file as a whole cannot be understood.

    Args:
        file: The file to read.
        say: Tells the user what was guessed about a table, or left out of it.
        required: The fields, besides the text, that a table must have columns for.
    """
    lines: Iterator[Line] = itertools.dropwhile(_is_blank, read_lines(file.path, file.encoding))
    first = next(lines, None)
    if first is None:
        return
    lines = itertools.chain([first], lines)
    columns = Columns(file.columns)
    form = file.format or _format_by_name(file.path)
    if form is None:
        form = _format_by_content(file.path, first, columns, say, bool(required or file.columns))
        if form == "text":
            lines = _report_late_header(file.path, lines, columns, say)
    if form == "text":
        yield from _text_rows(lines)
    elif form == "jsonl":
        if _JSON_DOCUMENT.match(first.text):
            raise UpstanderError(
                f"{file.path} is one JSON document, and JSON Lines has one object a line: "
                "convert it with `jq -c '.[]'`, or `jq -c .` for a single post"
            )
        yield from _json_rows(lines, columns)
    else:
        header, body = _split_table(file.path, lines, columns)
        if header.line > first.number:
            say(f"{file.path}: line {header.line} is the header; the lines above it are not read")
        positions = _positions(file.path, header, columns, required)
        yield from _table_rows(file.path, read_cells(body, header), positions, say)


def _format_by_name(path: Path) -> Format | None:
    """The last suffix may be the compression's, as in posts.csv.gz."""
    suffixes = (suffix.lower() for suffix in reversed(path.suffixes[-2:]))
    return next((_BY_SUFFIX[suffix] for suffix in suffixes if suffix in _BY_SUFFIX), None)


def _format_by_content(
    path: Path, first: Line, columns: Columns, say: Say, needs_columns: bool
) -> Format:
    """Goes by the first line. It refuses to guess if a wrong guess would drop or cut posts."""
    if _JSON_OBJECT.match(first.text) or _JSON_DOCUMENT.match(first.text):
        return "jsonl"
    if needs_columns:
        return "csv"
    header = find_header([first], columns)
    is_prose = ", " in first.text or "; " in first.text
    if header is None or (is_prose and len(columns.match(header.names)) < 2):
        return "text"
    if not header.is_certain:
        raise UpstanderError(
            f"{path}: line {first.number} could be a header or a post. "
            "Pass --format csv if it is a header, or --format text for one post a line"
        )
    say(f"{path}: read as a table. If line {first.number} is a post, pass --format text")
    return "csv"


def _report_late_header(
    path: Path, lines: Iterator[Line], columns: Columns, say: Say
) -> Iterator[Line]:
    """Passes the lines on. To look ahead for a header would hold up the posts of a slow pipe."""
    for line in itertools.islice(lines, _MAX_TITLE_LINES + 1):
        header = find_header([line], columns)
        if header and header.is_certain:
            say(
                f"{path}: line {line.number} looks like a header, but each line is read as a "
                "post. If this is a table with titles above it, pass --format csv"
            )
        yield line
    yield from lines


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
        """Returns each field's key, or None if the keys are already the fields' names."""
        keys = {field: names[position] for field, position in columns.match(names).items()}
        unseen.difference_update(keys)
        return None if keys == dict(zip(names, names, strict=True)) else keys

    for line in lines:
        if line.problem:
            yield BadRow(line.number, line.problem)
            continue
        parsed = parse_object(line.text.encode())
        if isinstance(parsed, Fault):
            if not _is_blank(line):
                yield BadRow(line.number, parsed.detail)
            continue
        keys = keys_of(*parsed)
        if keys is None:
            yield Row(line.number, parsed)
        else:
            yield Row(line.number, {field: parsed[key] for field, key in keys.items()})
    if unseen:
        raise UpstanderError(columns.missing(min(unseen)))


def _split_table(
    path: Path, lines: Iterator[Line], columns: Columns
) -> tuple[Header, Iterator[Line]]:
    """Returns the header and the lines below it."""
    lines, ahead = itertools.tee(lines)
    header = find_header(itertools.islice(ahead, _MAX_TITLE_LINES + 1), columns)
    if header is None:
        raise UpstanderError(
            f"{path}: {columns.missing('text')}. "
            "For a file with one post a line and no header, pass --format text"
        )
    return header, itertools.dropwhile(lambda line: line.number <= header.line, lines)


def _positions(
    path: Path, header: Header, columns: Columns, required: Sequence[str]
) -> dict[str, int]:
    """Returns each field's column. Raises if one that is needed is missing or is there twice."""
    positions = columns.match(header.names)
    names = list(map(normalize, header.names))
    for needed in ("text", *required, *columns.chosen):
        if needed not in positions:
            raise UpstanderError(f"{path}: {columns.missing(needed)}")
        name = names[positions[needed]]
        if names.count(name) > 1:
            raise UpstanderError(f"{path}: two columns are called `{name}`; rename one of them")
    return positions


def _table_rows(
    path: Path, rows: Iterable[Cells], positions: Mapping[str, int], say: Say
) -> Iterator[Row | BadRow]:
    """Names the cells, and undoes what spreadsheets do to numeric ids."""
    id_fields = [name for name in positions if name.endswith("id")]
    rounded_fields = set()
    for cells in rows:
        if cells.problem:
            yield BadRow(cells.line, cells.problem)
            continue
        values = cells.values
        fields = {name: values[at].strip() for name, at in positions.items() if at < len(values)}
        for name in id_fields:
            number = _ID_AS_FLOAT.fullmatch(fields.get(name, ""))
            if number is None:
                continue
            # A rounded id is dropped, because it would merge different posts or people.
            fields[name] = number["whole"] or ""
            if not number["whole"] and name not in rounded_fields:
                rounded_fields.add(name)
                say(
                    f"{path}, line {cells.line}: the {name} is a rounded number, so it and others "
                    "like it are ignored. Export that column as text"
                )
        yield Row(cells.line, fields)


def _is_blank(line: Line) -> bool:
    return not line.text.strip("\x1a \t\n\xa0\u200b")
