"""Reads the data folder's files unchanged, since line endings count in a toxic span's offsets."""

import csv
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from xopen import xopen

from upstander.errors import UpstanderError


def read_json_lines(path: Path) -> Iterator[dict[str, Any]]:
    with xopen(path, encoding="utf-8") as file:
        yield from map(json.loads, file)


def read_table(
    root: Path, *patterns: str, names: Sequence[str] | None = None
) -> Iterator[dict[str, str]]:
    for pattern in patterns:
        paths = sorted(root.glob(pattern))
        if not paths:
            raise UpstanderError(f"nothing in {root} matches {pattern}")
        for path in paths:
            delimiter = "\t" if ".tsv" in path.name else ","
            with xopen(path, encoding="utf-8", newline="") as file:
                yield from csv.DictReader(file, names, delimiter=delimiter)
