"""A link target at its place in a source file."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from linkspider.sources.templating import template_spans

IN_CODE = "it stands in code, a comment or a template's tag"
SPLIT = "it is split over several lines"
_LINE_END = re.compile(r"\r\n?|\n")
# "https://example.org/users/<name>" is a pattern, where "https://example.org/<br>" is a link.
PLACEHOLDER = re.compile(r"<(?![/!]|(br|sup|sub|span|small|img|a)\b)")


class Syntax(Enum):
    """How a target is written, and so how another must be escaped to stand there."""

    QUOTED = auto()  # an HTML attribute
    UNQUOTED = auto()
    DESTINATION = auto()  # Markdown's, in parentheses or in a definition
    BRACKETED = auto()  # the same within <>
    AUTOLINK = auto()
    BARE = auto()  # a URL in prose
    RST = auto()
    RST_BARE = auto()

    @property
    def is_html(self) -> bool:
        return self in (Syntax.QUOTED, Syntax.UNQUOTED)


class Role(Enum):
    LINK = auto()
    MEDIA = auto()
    PART = auto()  # a script, style sheet or frame: what an archive serves must not run in the page
    BASE = auto()


class Target(NamedTuple):
    start: int
    end: int
    href: str  # with its escapes decoded
    syntax: Syntax
    role: Role = Role.LINK
    obstacle: str = ""  # why it cannot be changed where it stands


class Lines:
    def __init__(self, text: str) -> None:
        self._text = text
        self.starts = [0, *(end.end() for end in _LINE_END.finditer(text))]

    def number_at(self, position: int) -> int:
        return bisect_right(self.starts, position)

    def __getitem__(self, index: int) -> str:
        end = self.starts[index + 1] if index + 1 < len(self.starts) else None
        return self._text[self.starts[index] : end].rstrip("\r\n")


def with_obstacles(text: str, targets: Iterable[Target], code: Iterable[tuple[int, int]]) -> list[Target]:
    """In the order of the text. `code` has the spans of its code blocks and comments."""
    is_code = bytearray(len(text))
    for start, end in (*code, *template_spans(text)):
        is_code[start:end] = b"\1" * (end - start)

    def judged(target: Target) -> Target:
        if is_code[target.start]:
            return target._replace(obstacle=IN_CODE)
        is_split = _LINE_END.search(text, target.start, target.end)
        return target._replace(obstacle=SPLIT) if is_split else target

    return sorted((judged(target) for target in targets if target.href), key=lambda target: target.start)
