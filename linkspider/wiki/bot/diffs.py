"""An edit as people and programs see it."""

from collections.abc import Iterable
from difflib import SequenceMatcher, unified_diff

from linkspider.wiki.wikitext.planner import ReferenceChange

_CONTEXT_CHARS = 120
_MAX_HUNKS = 10


def page_diff(title: str, old: str, new: str) -> str:
    lines = unified_diff(old.split("\n"), new.split("\n"), f"a/{title}", f"b/{title}", n=1, lineterm="")
    return "".join(f"{line}\n" for line in lines)


def find_url_hunks(url: str, old: str, new: str) -> list[tuple[str, str]]:
    """The passages that differ, before and after. If some name the link, only those."""
    before, after = old.split("\n"), new.split("\n")
    passages = [
        ("\n".join(before[a:b]), "\n".join(after[c:d]))
        for kind, a, b, c, d in SequenceMatcher(None, before, after).get_opcodes()
        if kind != "equal"
    ]
    naming = [each for each in passages if url.partition("//")[2].rstrip("/") in each[1]]
    return (naming or passages)[:_MAX_HUNKS]


def change_excerpts(text: str, changes: Iterable[ReferenceChange]) -> list[tuple[str, str, str]]:
    """For each splice, what leads up to the difference, and the old and the new text from there."""
    pieces = []
    for span, new in sorted(splice for change in changes for splice in change.splices):
        line_start = text.rfind("\n", max(0, span.start - _CONTEXT_CHARS), span.start) + 1
        start = line_start or max(0, span.start - _CONTEXT_CHARS)
        pieces.append(
            (("…" if start and not line_start else "") + text[start : span.start], span.slice(text), new)
        )
    return pieces
