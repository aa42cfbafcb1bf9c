"""Describes an edit as a unified diff, or as excerpts for reports and reviews."""

from collections.abc import Iterable
from difflib import SequenceMatcher, unified_diff

from linkspider.wiki.wikitext.planner import ReferenceChange

_CONTEXT_CHARS = 120
_MAX_HUNKS = 10


def page_diff(title: str, old: str, new: str) -> str:
    lines = unified_diff(old.split("\n"), new.split("\n"), f"a/{title}", f"b/{title}", n=1, lineterm="")
    return "".join(f"{line}\n" for line in lines)


def find_url_hunks(url: str, old: str, new: str) -> list[tuple[str, str]]:
    """Return the changed passages as (before, after) pairs: those that contain the URL, or else all."""
    before, after = old.split("\n"), new.split("\n")
    opcodes = SequenceMatcher(None, before, after).get_opcodes()
    hunks = [
        ("\n".join(before[old_start:old_end]), "\n".join(after[new_start:new_end]))
        for kind, old_start, old_end, new_start, new_end in opcodes
        if kind != "equal"
    ]
    bare_url = url.partition("//")[2].rstrip("/")
    with_url = [hunk for hunk in hunks if bare_url in hunk[1]]
    return (with_url or hunks)[:_MAX_HUNKS]


def change_excerpts(text: str, changes: Iterable[ReferenceChange]) -> list[tuple[str, str, str]]:
    """Return (the text before it on its line, the old text, the new text) for each splice, in page order."""
    excerpts = []
    for span, new in sorted(splice for change in changes for splice in change.splices):
        line_start = text.rfind("\n", max(0, span.start - _CONTEXT_CHARS), span.start) + 1
        start = line_start or max(0, span.start - _CONTEXT_CHARS)
        ellipsis = "…" if start and not line_start else ""
        excerpts.append((ellipsis + text[start : span.start], span.slice(text), new))
    return excerpts
