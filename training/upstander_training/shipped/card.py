"""The shipped model's card. Every figure in it is measured as it is written."""

from pathlib import Path

import jinja2

from upstander.model.bundle import Bundle
from upstander.model.classifier import Classifier
from upstander.moderator import Moderator
from upstander_training.shipped.measuring import Yardstick


def write_card(bundle: Bundle, data: Path) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    pages.filters |= {"percent": "{:.1%}".format, "auc": "{:.3f}".format, "count": "{:,}".format}
    return pages.get_template("card.md.jinja").render(
        name=bundle.identity(),
        model=bundle.description,
        yardstick=Yardstick(Moderator(Classifier(bundle, "cpu")), data),
    )
