"""The parts of a source that a site generator's template language takes for itself, or shows as code."""

import re
from collections.abc import Iterator

# Each opener with its closer. The longer of two that start alike comes first.
_PAIRS = (
    *((rf"\{{%-?\s*{name}\b", rf"\{{%-?\s*end{name}") for name in ("highlight", "comment", "codeblock")),
    *((rf"\{{\{{[<%]\s*{name}\b", rf"\{{\{{[<%]\s*/\s*{name}") for name in ("highlight", "comment", "code")),
    (r"\{\{-?\s*/\*|\{/\*", r"\*/"),
    (r"\{\{!--", r"--\}\}"),
    (r"<%--", r"--%>"),
    (r"\{#(?![\w:.-]{1,100}[ }])", r"#\}"),  # "{#name}" is a heading's id
    (r"\{\{", r"\}\}"),
    (r"\{%", r"%\}"),
)
# After a backtick, prose only speaks of it.
_OPENER = re.compile(f"(?=[{{<])(?<!`)(?:{'|'.join(f'({opener})' for opener, _ in _PAIRS)})")
_CLOSERS = [re.compile(closer) for _, closer in _PAIRS]


def template_spans(text: str) -> Iterator[tuple[int, int]]:
    position, never_closed = 0, set()
    while opener := _OPENER.search(text, position):
        kind, position = (opener.lastindex or 1) - 1, opener.end()
        if kind not in never_closed and (closer := _CLOSERS[kind].search(text, position)):
            position = closer.end()
            yield opener.start(), position
        else:
            never_closed.add(kind)
