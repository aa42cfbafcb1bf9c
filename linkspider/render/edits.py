"""A wiki's edits: as edits.diff, and as data for the report."""

from collections.abc import Iterator

from linkspider.report.model import Report
from linkspider.store.edits import Edit
from linkspider.text import printable


def diff_file(report: Report) -> Iterator[str]:
    for edit in report.edits:
        remarks = [f"{edit.title}: {edit.fate}{f'. {edit.summary}' if edit.summary else ''}", *edit.notes]
        yield "".join(f"# {printable(remark)}\n" for remark in remarks) + edit.diff + "\n"


def edit_data(edit: Edit) -> dict[str, object]:
    return {
        "title": printable(edit.title),
        "url": edit.url,
        "fate": edit.fate,
        "summary": edit.summary,
        "notes": list(map(printable, edit.notes)),
        "pieces": [narrowed(*piece) for piece in edit.pieces],
    }


def narrowed(before: str, old: str, new: str) -> tuple[str, str, str, str]:
    """What stays before the difference, what goes, what comes, and what stays after."""
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    return (
        before + old[:start],
        old[start : len(old) - end],
        new[start : len(new) - end],
        old[len(old) - end :],
    )


def _shared_start(one: str, other: str) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
    )
