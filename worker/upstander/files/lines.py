"""Reads a file as numbered lines, whatever its compression and line endings."""

import io
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from msgspec import Struct
from xopen import xopen

from upstander.errors import UpstanderError

STDIN = Path("-")
MAX_LINE_CHARS = 8 * 2**20

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class Line(Struct, frozen=True, gc=False):
    """One line of a file. Its text includes the line ending."""

    number: int
    text: str
    problem: str | None = None


def read_lines(path: Path, encoding: str | None = None) -> Iterator[Line]:
    """Streams the lines. One that cannot be read comes with a problem, and the rest follow."""
    number = 0
    try:
        # Not sys.stdin, whose lock would hold up the exit while a thread waits on the pipe.
        source = os.fdopen(0, "rb", closefd=False) if path == STDIN else path.open("rb")
        with source, xopen(source, "rb", threads=0) as unpacked:
            binary = cast("io.BufferedReader", unpacked)
            head = binary.peek(4)[:4]
            if head in (_ZIP, _OLD_EXCEL):
                raise UpstanderError(f"{path} is a workbook or a zip: save it as CSV, or unzip it")
            encoding = encoding or json.detect_encoding(head)
            file = io.TextIOWrapper(binary, encoding, "surrogateescape")
            while text := file.readline(MAX_LINE_CHARS + 1):
                number += 1
                if len(text) > MAX_LINE_CHARS:
                    while text and not text.endswith("\n"):
                        text = file.readline(MAX_LINE_CHARS)
                    yield Line(number, "\ufffd\n", f"longer than {MAX_LINE_CHARS:,} characters")
                elif text.isascii():
                    yield Line(number, text)
                else:
                    problem = _encoding_problem(text, encoding)
                    yield Line(number, text.removeprefix("\ufeff"), problem)
    except UpstanderError:
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        place = f"{path} past line {number}" if number else path
        cause = getattr(error, "strerror", None) or error
        raise UpstanderError(f"cannot read {place}: {cause}") from error


def _encoding_problem(text: str, encoding: str) -> str | None:
    """Returns the problem if the line holds bytes that are not valid in the encoding."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return (
            f"not {encoding} text: save the file as UTF-8, or name its encoding "
            "(Excel on Windows: --encoding cp1252)"
        )
    return None
