"""The things in a source file that stand for a link but have no URL to check."""

import re
from enum import StrEnum
from typing import NamedTuple

_AFTER_ANGLE_BRACKET = r"(?:%(?:25)?[=-]|%(?:25)?(?: |%20)|\?(?:php|=))"
_AFTER_BACKTICK = r"(?:r(?: |%20)|\{|%7B)"
# Liquid, Jinja, Go, Handlebars, ERB, PHP, JavaScript, inline R or Python, Pandoc's templates, and the
# variables of JavaScript bundlers. The expressions may be percent-encoded.
# Each alternative begins with one fixed character, so that the search can skip all others.
TEMPLATE_SYNTAX = re.compile(
    r"\{[{%]|%7B%(?:7B|25|(?![0-9A-Fa-f]{2}))"
    rf"|<{_AFTER_ANGLE_BRACKET}|%3C{_AFTER_ANGLE_BRACKET}|\$(?:\{{|%7B)"
    rf"|`{_AFTER_BACKTICK}|%60{_AFTER_BACKTICK}|\$(?<![^/]\$)[a-z][\w().-]*\$"
    r"|%(?:25)?(?:PUBLIC_URL|BASE_URL|(?:VITE|REACT_APP)_[A-Z\d_]+|sveltekit\.\w+)%"
)


class UncheckedKind(StrEnum):
    """Why a link of a source file is not checked."""

    TEMPLATE = "template"  # an expression computes its address
    CROSS_REFERENCE = "cross-reference"  # such as Sphinx's :ref:, which only a build can resolve
    DIRECTIVE = "directive"  # it is in a directive that may hold code
    IGNORE_COMMENT = "ignore-comment"
    UNDEFINED_REFERENCE = "undefined-reference"


class UncheckedLink(NamedTuple):
    """A link without a URL, at an offset in its file."""

    start: int
    kind: UncheckedKind
    label: str = ""  # the name that an undefined reference asks for
    text: str = ""
    document: str = ""  # the page that a cross-reference names, which a Sphinx project can look up
