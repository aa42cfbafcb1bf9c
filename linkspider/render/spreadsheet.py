"""broken.csv: one row per broken link and page."""

import csv
from collections.abc import Iterable
from typing import TextIO

from linkspider.render.wording import wording_of
from linkspider.report.model import Record, Spot
from linkspider.text import printable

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
_STARTS_OF_FORMULAS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def write_rows(file: TextIO, findings: Iterable[tuple[Record, Spot]]) -> None:
    writer = csv.writer(file)
    writer.writerow(COLUMNS)
    for record, spot in findings:
        outcome = record.outcome
        cause = wording_of(outcome, record.onsite).cause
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
        writer.writerow(as_text(str(cell or "")) for cell in row)


def as_text(cell: str) -> str:
    # Where lists are separated by semicolons, a spreadsheet starts a new cell after each.
    pieces = printable(cell).split(";")
    return ";".join(
        f"'{piece}" if piece.lstrip(' "').startswith(_STARTS_OF_FORMULAS) else piece for piece in pieces
    )
