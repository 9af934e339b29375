"""Reads the data folder's files, and writes the work folder's."""

import csv
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from xopen import xopen

from upstander.errors import UpstanderError


def find(root: Path, pattern: str) -> list[Path]:
    paths = sorted(root.glob(pattern))
    if not paths:
        raise UpstanderError(f"nothing in {root} matches {pattern}")
    return paths


def save_arrays(path: Path, *arrays: Any) -> None:
    """Writes an .npz file that is either whole or absent, even if the build is stopped."""
    unfinished = path.with_suffix(".unfinished")
    path.parent.mkdir(parents=True, exist_ok=True)
    with unfinished.open("wb") as file:
        np.savez(file, *arrays)
    unfinished.replace(path)


def read_json_lines(path: Path) -> Iterator[dict[str, Any]]:
    with xopen(path, encoding="utf-8") as file:
        yield from map(json.loads, file)


def read_table(
    root: Path, *patterns: str, names: Sequence[str] | None = None
) -> Iterator[dict[str, str]]:
    """Keeps line endings unchanged, since they count in a toxic span's offsets."""
    for pattern in patterns:
        for path in find(root, pattern):
            delimiter = "\t" if ".tsv" in path.name else ","
            with xopen(path, encoding="utf-8", newline="") as file:
                yield from csv.DictReader(file, names, delimiter=delimiter)
