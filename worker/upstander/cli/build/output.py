"""Prints the building commands' results: tables for people, or JSON for programs."""

from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.table import Column
from rich.table import Table as RichTable

from upstander.cli.terminal import err, out, print_json, say, wants_json
from upstander.model.bundle import Bundle

if TYPE_CHECKING:
    from upstander_training.evaluation.tables import Table


def show(tables: "list[Table]", figures: object, as_json: bool | None) -> None:
    """Prints the tables. If JSON goes to stdout, the tables go to stderr."""
    as_json = wants_json(as_json)
    for title, header, rows in tables:
        columns = (Column(name, overflow="fold") for name in header)
        table = RichTable(
            *columns, title=title, title_justify="left", box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0)
        )
        for row in rows:
            table.add_row(*row)
        (err if as_json else out).print(table)
    if as_json:
        print_json(figures)


def announce(bundle: Bundle, to: Path, gap: float) -> None:
    say(f"Wrote {bundle.identity()} to {to}. Its scores are within {gap:.0e} of the original's.")
