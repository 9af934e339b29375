"""The options that several building commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

Out = Annotated[Path, Option(help="The folder for the bundle.", file_okay=False)]
Name = Annotated[str | None, Option(help="The model's name in events; by default, the folder's.")]
RecipesFile = Annotated[
    Path | None,
    Option("--recipes", help="A TOML file of your own recipes.", exists=True, dir_okay=False),
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Override a hyperparameter. May be repeated."),
]
Epochs = Annotated[int | None, Option(min=1, help="At most this many, for a network.")]
Language = Annotated[
    str | None,
    Option(help="For stop words, stems and emoji names; by default, english."),
]
Embeddings = Annotated[
    Path | None,
    Option(help="Word vectors as text: GloVe, word2vec or fastText.", exists=True, dir_okay=False),
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="Seeds the splits and the weights.")]


def collect_changes(assignments: list[str] | None, language: str | None) -> dict[str, Any]:
    from upstander_training.recipes.catalogue import parse_changes

    return ({"language": language.lower()} if language else {}) | parse_changes(assignments or ())
