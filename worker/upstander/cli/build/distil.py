"""`upstander distil`: builds the shipped model from its data."""

import functools
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from upstander.cli.build.extra import train_extra
from upstander.cli.build.options import Out
from upstander.cli.build.output import announce
from upstander.cli.terminal import say

_TEACHER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def distil(
    data: Annotated[Path, Argument(help="Laid out as docs/model.md says.", exists=True)],
    out: Out,
    work: Annotated[
        Path, Option(help="Keeps the teacher's work, so that a second build skips it.")
    ] = Path("runs/default"),
    teacher: Annotated[str, Option(help="A multilingual encoder, or its folder.")] = _TEACHER,
    epochs: Annotated[int, Option(help="How long the shipped network trains.", min=1)] = 7,
) -> None:
    """Build the shipped model again, and measure it for its card."""
    with train_extra():
        from upstander_training.quiet_tensorflow import import_tensorflow

        import_tensorflow()
        from upstander_export.exporting import check_out, export_run
        from upstander_training.distillation.build import build
        from upstander_training.distillation.card import render_card

        check_out(out)
        build(data, work, teacher, epochs, say)
        bundle, gap = export_run(work, out, "default", functools.partial(render_card, data=data))
    announce(bundle, out, gap)
