"""`upstander recipes`, and the options that choose and change a recipe."""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from typer import Argument, Option

from upstander.cli.terminal import out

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


def recipes(
    name: Annotated[str | None, Argument(help="Show this recipe's hyperparameters.")] = None,
    recipes_file: RecipesFile = None,
) -> None:
    """List the models that `train` can build."""
    from upstander_training.recipes.catalogue import Catalogue

    catalogue = Catalogue(recipes_file)
    if name:
        for key, value in catalogue.hyperparameters(name).items():
            out.print(f"{key} = {msgspec.json.encode(value).decode()}")
    else:
        for each in catalogue.names():
            out.print(f"{each:<21}{catalogue.find(each).outline()}", soft_wrap=True)


def collect_changes(assignments: list[str] | None, language: str | None) -> dict[str, Any]:
    from upstander_training.recipes.catalogue import parse_changes

    return ({"language": language.lower()} if language else {}) | parse_changes(assignments or ())
