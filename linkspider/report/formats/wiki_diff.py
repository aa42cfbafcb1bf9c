"""A wiki's edits: as edits.diff, and as data for the report."""

from collections.abc import Iterator

from linkspider.core.text import make_printable
from linkspider.report.model import Report
from linkspider.store.wikis import Edit


def render_edits_diff(report: Report) -> Iterator[str]:
    for edit in report.edits:
        remarks = [f"{edit.title}: {edit.fate}{f'. {edit.summary}' if edit.summary else ''}", *edit.notes]
        yield "".join(f"# {make_printable(remark)}\n" for remark in remarks) + edit.diff + "\n"


def serialize_edit(edit: Edit) -> dict[str, object]:
    return {
        "title": make_printable(edit.title),
        "url": edit.url,
        "fate": edit.fate,
        "summary": edit.summary,
        "notes": list(map(make_printable, edit.notes)),
        "pieces": [split_change(*piece) for piece in edit.pieces],
    }


def split_change(before: str, old: str, new: str) -> tuple[str, str, str, str]:
    """What stays before the difference, what goes, what comes, and what stays after."""
    start = _common_prefix_length(old, new)
    end = _common_prefix_length(old[start:][::-1], new[start:][::-1])
    return (
        before + old[:start],
        old[start : len(old) - end],
        new[start : len(new) - end],
        old[len(old) - end :],
    )


def _common_prefix_length(one: str, other: str) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
    )
