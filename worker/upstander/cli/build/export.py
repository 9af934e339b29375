"""`upstander export`: a run to a bundle."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from upstander.cli.build.extra import train_extra
from upstander.cli.terminal import say
from upstander.model.bundle import Bundle

Out = Annotated[Path, Option(help="The folder for the bundle.", file_okay=False)]
Name = Annotated[str | None, Option(help="The model's name in events; by default, the folder's.")]


def export(
    run: Annotated[Path, Argument(help="A folder written by `upstander train`.")],
    out: Out,
    name: Name = None,
) -> None:
    """Convert a run to an ONNX bundle, if its scores match the original's."""
    with train_extra():
        from upstander_export.card import write_card
        from upstander_export.exporting import export_run

        bundle, gap = export_run(run, out, name or out.resolve().name, write_card)
    announce(bundle, out, gap)


def announce(bundle: Bundle, out: Path, gap: float) -> None:
    say(f"Wrote {bundle.identity()} to {out}. Its scores are within {gap:.0e} of the original's.")
