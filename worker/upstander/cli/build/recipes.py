"""`upstander recipes`: lists the models that `train` can build."""

from typing import Annotated

import msgspec
from typer import Argument

from upstander.cli.build.options import RecipesFile
from upstander.cli.terminal import out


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
