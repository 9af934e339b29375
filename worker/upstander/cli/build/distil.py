"""`upstander distil`: builds the shipped model from its data."""

import functools
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from upstander.cli.build.extra import train_extra
from upstander.cli.build.options import Out
from upstander.cli.build.output import announce, show
from upstander.cli.terminal import say

_ENGLISH = "FacebookAI/roberta-base"
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_TOXIC_BERT = "unitary/toxic-bert"

_Stage = Literal["corpus", "teachers", "targets", "student"]


def distil(
    data: Annotated[Path, Argument(help="Laid out as docs/model.md says.", exists=True)],
    out: Out,
    work: Annotated[
        Path, Option(help="Keeps the teachers' work, so that a build that stopped goes on from it.")
    ] = Path("runs/default"),
    stop_after: Annotated[
        _Stage | None, Option(help="Stop after this stage, and write no bundle.")
    ] = None,
    teacher: Annotated[str, Option(help="A multilingual encoder, or its folder.")] = _MULTILINGUAL,
    teacher_texts: Annotated[
        int, Option(help="How many texts the multilingual teacher learns from.", min=1)
    ] = 300_000,
    english_teacher: Annotated[str, Option(help="An English encoder, or its folder.")] = _ENGLISH,
    english_texts: Annotated[
        int, Option(help="How many texts the English teacher learns from.", min=1)
    ] = 150_000,
    toxic_bert: Annotated[str, Option(help="toxic-bert's name, or its folder.")] = _TOXIC_BERT,
    scored_texts: Annotated[
        int | None,
        Option(help="How many texts the teachers score. By default they score all.", min=1),
    ] = None,
    epochs: Annotated[int, Option(help="How long the shipped network trains.", min=1)] = 7,
) -> None:
    """Build the shipped model again, and measure it for its card."""
    with train_extra():
        from upstander_training.quiet_tensorflow import import_tensorflow

        import_tensorflow()
        from upstander_export.exporting import check_out, export_run
        from upstander_training.distillation.build import build
        from upstander_training.distillation.card import render_card
        from upstander_training.distillation.plan import Plan

        check_out(out)
        teachers = (english_teacher, english_texts, teacher, teacher_texts, toxic_bert)
        for table in build(Plan(data, work, *teachers, scored_texts, epochs), stop_after, say):
            show([table], None, as_json=False)
        if stop_after:
            return
        bundle, gap = export_run(work, out, "default", functools.partial(render_card, data=data))
    announce(bundle, out, gap)
