"""broken.csv: one row per broken link and page."""

import csv
from collections.abc import Iterable
from typing import TextIO

from linkspider.core.text import make_printable
from linkspider.report.model import LinkRecord, Occurrence
from linkspider.report.wording.reasons import describe_outcome

COLUMNS = (
    "url",
    "parent",
    "link_text",
    "maintainer",
    "reason",
    "status",
    "cause",
    "state",
    "archive_url",
    "suggestion",
    "line",
)
_FORMULA_PREFIXES = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def write_broken_csv(file: TextIO, findings: Iterable[tuple[LinkRecord, Occurrence]]) -> None:
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for record, spot in findings:
        outcome = record.outcome
        cause = describe_outcome(outcome, record.onsite).cause
        row = (
            record.url,
            spot.page.url,
            spot.link.text,
            spot.maintainer,
            outcome.reason,
            outcome.status,
            cause,
            record.state,
            record.archive_url,
            record.suggestion,
            min(spot.link.lines, default=None),
        )
        writer.writerow(escape_cell(str(cell or "")) for cell in row)


def escape_cell(cell: str) -> str:
    # Where lists are separated by semicolons, a spreadsheet starts a new cell after each.
    pieces = make_printable(cell).split(";")
    return ";".join(
        f"'{piece}" if piece.lstrip(' "').startswith(_FORMULA_PREFIXES) else piece for piece in pieces
    )
