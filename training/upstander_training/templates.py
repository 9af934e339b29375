"""Fills in a Jinja template. A value that is missing is an error, and HTML is escaped."""

from pathlib import Path

import jinja2

_FILTERS = {"percent": "{:.1%}".format, "auc": "{:.3f}".format, "commas": "{:,}".format}


def fill(template: Path, /, **values: object) -> str:
    environment = jinja2.Environment(
        autoescape=template.suffix == ".html",
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= _FILTERS
    return environment.from_string(template.read_text("utf-8")).render(values)
