"""The parts of a source that a site generator's template language takes for itself, or shows as code."""

import re
from collections.abc import Iterator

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
