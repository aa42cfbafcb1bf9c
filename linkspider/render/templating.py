"""The Jinja2 templates, which escape all that goes into HTML."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from linkspider.text import counted, printable


def shared_options() -> dict[str, Any]:
    return {
        "autoescape": select_autoescape(["html"]),
        "undefined": StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
        "keep_trailing_newline": True,
        "finalize": lambda value: printable(value) if type(value) is str else value,
    }


@cache
def templates() -> Environment:
    environment = Environment(loader=PackageLoader("linkspider.render"), **shared_options())
    environment.filters |= {"counted": counted, "number": "{:,}".format}
    return environment


def asset(name: str) -> str:
    """A file from among the templates, as it is."""
    environment = templates()
    assert environment.loader
    return environment.loader.get_source(environment, name)[0]
