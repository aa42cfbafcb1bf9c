"""The Jinja2 templates, which escape all that goes into HTML."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from linkspider.core.text import make_printable, pluralize


def jinja_options() -> dict[str, Any]:
    return {
        "autoescape": select_autoescape(["html"]),
        "undefined": StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
        "keep_trailing_newline": True,
        "finalize": lambda value: make_printable(value) if type(value) is str else value,
    }


@cache
def jinja_environment() -> Environment:
    environment = Environment(loader=PackageLoader("linkspider.report"), **jinja_options())
    environment.filters |= {"pluralize": pluralize, "number": "{:,}".format}
    return environment


def read_asset(name: str) -> str:
    """A file from among the templates, as it is."""
    environment = jinja_environment()
    assert environment.loader
    return environment.loader.get_source(environment, name)[0]
