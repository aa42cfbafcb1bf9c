"""The parts of a source that a site generator's template language takes for itself, or shows as code.

A link target at its place in a source file.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

_TEMPLATE_TAG_BREAK = r"(\n[ \t\r]*\n|```|~~~|</(?:script|style|code|pre))"  # code has such braces too
# Each opener with its closer. The longer of two that start alike comes first.
_TEMPLATE_DELIMITERS = (
    *((rf"\{{%-?\s*{name}\b", rf"\{{%-?\s*end{name}") for name in ("highlight", "comment", "codeblock")),
    *((rf"\{{\{{[<%]\s*{name}\b", rf"\{{\{{[<%]\s*/\s*{name}") for name in ("highlight", "comment", "code")),
    (r"\{\{-?\s*/\*|\{/\*", r"\*/"),
    (r"\{\{!--", r"--\}\}"),
    (r"<%--", r"--%>"),
    (r"(?<!\$)\{#(?![\w:.-]{1,100}[ }])", r"#\}"),  # "{#name}" is a heading's id, and "${#a}" the shell's
    (r"\{\{", rf"\}}\}}|{_TEMPLATE_TAG_BREAK}"),
    (r"\{%", rf"%\}}|{_TEMPLATE_TAG_BREAK}"),
)
# After a backtick, prose only speaks of it.
_TEMPLATE_OPENER = re.compile(
    f"(?=[{{<])(?<!`)(?:{'|'.join(f'({opener})' for opener, _ in _TEMPLATE_DELIMITERS)})"
)
_TEMPLATE_CLOSERS = [re.compile(closer) for _, closer in _TEMPLATE_DELIMITERS]


def find_template_spans(text: str) -> Iterator[tuple[int, int]]:
    position, unclosed_until = 0, [0] * len(_TEMPLATE_DELIMITERS)
    while opener := _TEMPLATE_OPENER.search(text, position):
        kind, position = (opener.lastindex or 1) - 1, opener.end()
        if position <= unclosed_until[kind]:
            continue
        closer = _TEMPLATE_CLOSERS[kind].search(text, position)
        if closer is None or closer.lastindex:
            unclosed_until[kind] = closer.start() if closer else len(text)
        else:
            position = closer.end()
            yield opener.start(), position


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
