"""A link target at its place in a source file."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from linkspider.sources.templating import find_template_spans

REASON_IN_CODE = "it stands in code, a comment or a template's tag"
REASON_MULTILINE = "it is split over several lines"
_LINE_END = re.compile(r"\r\n?|\n")
# "https://example.org/users/<name>" is a pattern, where "https://example.org/<br>" is a link.
PLACEHOLDER = re.compile(r"<(?![/!]|(br|sup|sub|span|small|img|a)\b)")


class TargetSyntax(Enum):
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
        return self in (TargetSyntax.QUOTED, TargetSyntax.UNQUOTED)


class TargetRole(Enum):
    LINK = auto()
    MEDIA = auto()
    SUBRESOURCE = auto()  # a script, style sheet or frame: what an archive serves must not run in the page
    BASE = auto()


class LinkTarget(NamedTuple):
    start: int
    end: int
    href: str  # with its escapes decoded
    syntax: TargetSyntax
    role: TargetRole = TargetRole.LINK
    uneditable_reason: str = ""  # why it cannot be changed where it stands


class LineIndex:
    def __init__(self, text: str) -> None:
        self._text = text
        self.starts = [0, *(end.end() for end in _LINE_END.finditer(text))]

    def line_number(self, position: int) -> int:
        return bisect_right(self.starts, position)

    def __getitem__(self, index: int) -> str:
        end = self.starts[index + 1] if index + 1 < len(self.starts) else None
        return self._text[self.starts[index] : end].rstrip("\r\n")


def mark_uneditable(
    text: str, targets: Iterable[LinkTarget], code: Iterable[tuple[int, int]]
) -> list[LinkTarget]:
    """In the order of the text. `code` has the spans of its code blocks and comments."""
    is_code = bytearray(len(text))
    for start, end in (*code, *find_template_spans(text)):
        is_code[start:end] = b"\1" * (end - start)

    def judged(target: LinkTarget) -> LinkTarget:
        if is_code[target.start]:
            return target._replace(uneditable_reason=REASON_IN_CODE)
        is_split = _LINE_END.search(text, target.start, target.end)
        return target._replace(uneditable_reason=REASON_MULTILINE) if is_split else target

    return sorted((judged(target) for target in targets if target.href), key=lambda target: target.start)
