"""What `linkspider fix` says beside its diff, and the table of old and new URLs."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from typing import TextIO

from linkspider.folders import file_name
from linkspider.render.spreadsheet import as_text
from linkspider.render.wording import wording_of
from linkspider.repair.advice import Advice, Finding, Kind
from linkspider.repair.mending import Tally
from linkspider.text import counted, shortened

_PLACES_LISTED = 3
_LONGEST_URL = 300
_OFFERS = {Kind.ARCHIVE: "Archive copy", Kind.MOVED: "New address", Kind.SIMILAR: "Did you mean"}


def write_replacements(file: TextIO, advice: Iterable[tuple[str, Advice]]) -> None:
    writer = csv.writer(file)
    writer.writerow(("old_url", "new_url", "kind", "action", "doubt"))
    for url, (kind, new_url, doubt) in advice:
        if kind and new_url:
            writer.writerow(map(as_text, (url, new_url, kind, "review" if doubt else "replace", doubt)))


def unmended_lines(findings: Iterable[Finding], advice: Mapping[str, Advice], tally: Tally) -> Iterator[str]:
    for finding in findings:
        kind, new_url, doubt = advice[finding.url]
        left = tally.left.get(finding.url, [])
        why = "; ".join(dict.fromkeys(why for _, why in left if why)) or doubt
        if kind and not (left or doubt):
            why = "no source file has it as a link"
        ending = f": {why}." if why and kind is not Kind.SIMILAR else "."
        yield f"Not mended: {shortened(finding.url, _LONGEST_URL)}"
        yield f"  {wording_of(finding.outcome).label}{ending}"
        if places := [place for place, _ in left] or list(_places_in_report(finding)):
            more = f" and {len(places) - _PLACES_LISTED:,} more" if len(places) > _PLACES_LISTED else ""
            yield f"  In {', '.join(places[:_PLACES_LISTED])}{more}"
        if kind and new_url:
            yield f"  {_OFFERS[kind]}: {new_url}"


def totals(tally: Tally, unmended: int, is_written: bool) -> str:
    left = f" {counted(unmended, 'link')} left for a person." if unmended else ""
    if not tally.files:
        return f"Nothing to change.{left}"
    done = f"{counted(tally.mended.total(), 'link')} in {counted(tally.files, 'file')}"
    return f"Mended {done}.{left}" if is_written else f"The diff mends {done}; --write applies it.{left}"


def _places_in_report(finding: Finding) -> Iterator[str]:
    for parent in finding.parents:
        name = file_name(parent) if parent.startswith("/") else parent
        yield from [f"{name}:{line}" for line in finding.lines.get(parent, ())] or [name]
