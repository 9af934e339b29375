"""`train` and `export`: the only way from the worker's package to TensorFlow, taken lazily."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option

from upstander.cli.inputs import Reading
from upstander.cli.terminal import print_json, say
from upstander.errors import MissingExtraError
from upstander.settings.groups import FileSettings


def train(
    recipe: Annotated[str, Argument(help="The model to build: cnn-bilstm.")],
    data: Annotated[Path, Option(help="A file of texts labelled 1 (abusive) or 0.")],
    out: Annotated[Path, Option(help="The folder for the run.", file_okay=False)],
    file_settings: FileSettings,
    epochs: Annotated[int | None, Option(min=1, help="At most this many.")] = None,
    embeddings: Annotated[
        Path | None,
        Option(help="Word vectors as text, such as GloVe.", exists=True, dir_okay=False),
    ] = None,
    label_column: Annotated[str | None, Option(help="The column that holds the label.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Seeds the split and weights.")] = 0,
) -> None:
    """Train a model on a labelled file."""
    with _train_extra():
        from upstander_training.examples import read_labelled
        from upstander_training.recipes import find_recipe

    chosen = find_recipe(recipe)
    chosen = msgspec.structs.replace(chosen, epochs=epochs or chosen.epochs)
    with Reading(data, file_settings, label_column, tolerant=True) as reading:
        labelled = read_labelled(reading.rows(required=["label"]), reading.reject)
    with _train_extra():
        from upstander_training import training

    run = training.train(
        training.Plan(recipe, chosen, data.name, embeddings, seed), labelled, out, say
    )
    print_json(run.description.provenance["validation"])
    say(f"Wrote {out}. Next: upstander export {out} --out BUNDLE")


def export(
    run: Annotated[Path, Argument(help="A folder written by `upstander train`.")],
    out: Annotated[Path, Option(help="The folder for the bundle.", file_okay=False)],
    name: Annotated[
        str | None, Option(help="The model's name in events; by default, the folder's.")
    ] = None,
) -> None:
    """Convert a run to an ONNX bundle, if its scores match the original's."""
    with _train_extra():
        from upstander_export.exporting import export_run

    bundle, gap = export_run(run, out, name or out.resolve().name)
    say(f"Wrote {bundle.identity()} to {out}. Its scores are within {gap:.0e} of Keras's.")


@contextlib.contextmanager
def _train_extra() -> Iterator[None]:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # Its notice ignores the log level.
    os.environ["KERAS_BACKEND"] = "tensorflow"
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError("train", error) from error
