"""What `linkspider fix` says beside its diff, and the table of old and new URLs."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from typing import TextIO

from linkspider.core.folders import to_relative_path
from linkspider.core.text import pluralize, truncate
from linkspider.repair.advice import Finding, RepairAdvice, ReplacementKind
from linkspider.repair.files import RepairStats
from linkspider.report.formats.csv import escape_cell
from linkspider.report.wording.reasons import describe_outcome

_MAX_LISTED_LOCATIONS = 3
_MAX_URL_LENGTH = 300
_REPLACEMENT_LABELS = {
    ReplacementKind.ARCHIVE: "Archive copy",
    ReplacementKind.MOVED: "New address",
    ReplacementKind.SIMILAR: "Did you mean",
}


def write_replacements_csv(file: TextIO, advice: Iterable[tuple[str, RepairAdvice]]) -> None:
    writer = csv.writer(file)
    writer.writerow(("old_url", "new_url", "kind", "action", "doubt"))
    for url, (kind, new_url, doubt) in advice:
        if kind and new_url:
            writer.writerow(map(escape_cell, (url, new_url, kind, "review" if doubt else "replace", doubt)))


def unfixed_lines(
    findings: Iterable[Finding], advice: Mapping[str, RepairAdvice], tally: RepairStats
) -> Iterator[str]:
    for finding in findings:
        kind, new_url, doubt = advice[finding.url]
        left = tally.unfixed.get(finding.url, [])
        why = "; ".join(dict.fromkeys(why for _, why in left if why)) or doubt
        if kind and not (left or doubt):
            why = "no source file has it as a link"
        ending = f": {why}." if why and kind is not ReplacementKind.SIMILAR else "."
        yield f"Not mended: {truncate(finding.url, _MAX_URL_LENGTH)}"
        yield f"  {describe_outcome(finding.outcome).label}{ending}"
        if places := [place for place, _ in left] or list(_reported_locations(finding)):
            more = (
                f" and {len(places) - _MAX_LISTED_LOCATIONS:,} more"
                if len(places) > _MAX_LISTED_LOCATIONS
                else ""
            )
            yield f"  In {', '.join(places[:_MAX_LISTED_LOCATIONS])}{more}"
        if kind and new_url:
            yield f"  {_REPLACEMENT_LABELS[kind]}: {new_url}"


def format_totals(tally: RepairStats, unmended: int, is_written: bool) -> str:
    left = f" {pluralize(unmended, 'link')} left for a person." if unmended else ""
    if not tally.files_changed:
        return f"Nothing to change.{left}"
    done = f"{pluralize(tally.fixed.total(), 'link')} in {pluralize(tally.files_changed, 'file')}"
    return f"Mended {done}.{left}" if is_written else f"The diff mends {done}; --write applies it.{left}"


def _reported_locations(finding: Finding) -> Iterator[str]:
    for parent in finding.parents:
        name = to_relative_path(parent) if parent.startswith("/") else parent
        yield from [f"{name}:{line}" for line in finding.lines.get(parent, ())] or [name]
