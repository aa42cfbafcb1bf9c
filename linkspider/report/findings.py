"""Lists a report's findings one by one, each at its file and line, as linters do."""

import os
from collections import Counter
from collections.abc import Iterator
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from linkspider.core.checks.outcome import Verdict
from linkspider.core.folders import SiteFolder, to_relative_path, without_build_query
from linkspider.core.text import pluralize
from linkspider.report.model import LinkRecord, Occurrence, Report, fails_check
from linkspider.report.wording import occurrences
from linkspider.report.wording.reasons import describe_outcome


class Level(StrEnum):
    """How much a finding matters. The names are SARIF's."""

    ERROR = "error"  # it fails the check
    WARNING = "warning"  # one of the report's warnings, or a broken link that `fail_on` tolerates
    NOTE = "note"  # it is unsure, or in the baseline


class LocatedFinding(NamedTuple):
    """A link with a problem, on one line of one file or on one web page."""

    record: LinkRecord
    page: str  # a URL, or a path from the checked folder. The record's own, if nothing links to it.
    file: Path | None  # absolute; None for a web page
    line: int | None
    places: str  # where in a PDF or Office file
    level: Level
    is_in_baseline: bool

    @property
    def is_fault(self) -> bool:
        """True for a broken link or a warning, and False for a link that is merely unsure."""
        return self.is_in_baseline or self.level is not Level.NOTE

    @property
    def path(self) -> str | None:
        """The file's path from the current folder."""
        return path_from(Path.cwd(), self.file) if self.file else None

    @property
    def location(self) -> str:
        return (self.path or self.page) + (f":{self.line}" if self.line else "")

    @property
    def link(self) -> str:
        return without_build_query(self.record.url)

    @property
    def label(self) -> str:
        return describe_outcome(self.record.outcome).label

    @property
    def suggestion(self) -> str | None:
        return self.record.found.url if self.record.found else self.record.suggestion

    @property
    def status(self) -> str:
        """Why the finding does not fail the check, in a few words. Empty if it does."""
        if self.is_in_baseline:
            return "in the baseline"
        return {Level.ERROR: "", Level.WARNING: "warning", Level.NOTE: "unsure"}[self.level]


def list_findings(report: Report) -> list[LocatedFinding]:
    """Return the broken and unsure links and the warnings, unless dismissed, sorted by file and line."""
    levels = [(each, Level.ERROR if fails_check(each, report) else Level.WARNING) for each in report.broken]
    levels += [(each, Level.WARNING) for each in report.warnings]
    warned = {each.url for each in report.warnings}
    levels += [
        (each, Level.NOTE)
        for each in report.findings
        if each.outcome.verdict is Verdict.UNSURE and each.url not in warned
    ]
    folder = report.config.folder
    findings = (
        finding
        for record, level in levels
        if not record.dismissed
        for finding in _locate(record, level, report, folder)
    )
    return sorted(findings, key=lambda each: (each.page, each.line or 0, each.record.url))


def describe_baseline(report: Report, findings: list[LocatedFinding]) -> str:
    """Say how many findings the baseline lists, and how many others fail the check. Return "" without one."""
    if not report.config.baseline:
        return ""
    counts = Counter(each.is_in_baseline for each in findings if each.is_in_baseline or not each.status)
    known = pluralize(counts[True], "finding")
    if report.config.update_baseline and not counts[False]:
        return f"Baseline: {report.config.baseline} now covers {known}."
    failing = f"{counts[False]:,} not listed there" if counts[False] else "no other"
    return f"Baseline: {report.config.baseline} covers {known}; the check fails on {failing}."


@lru_cache(16)  # the findings of one file follow each other
def path_from(folder: Path, file: Path) -> str:
    """Return a file's path from a folder, with forward slashes."""
    if file.drive != folder.drive:
        return file.as_posix()
    return Path(os.path.relpath(file, folder)).as_posix()


def _locate(
    record: LinkRecord, level: Level, report: Report, folder: SiteFolder | None
) -> Iterator[LocatedFinding]:
    pages: dict[str, Occurrence | None] = {each.page.url: each for each in record.occurrences}
    for page, occurrence in (pages or {record.url: None}).items():
        file = folder.root / to_relative_path(page) if folder and page.startswith("/") else None
        is_known = (page, record.url) in report.known_findings
        places = occurrences.describe_places(occurrence.link) if occurrence else ""
        lines = occurrence.link.lines if occurrence else ()
        for line in dict.fromkeys(lines) or [None]:
            yield LocatedFinding(
                record, page, file, line, places, Level.NOTE if is_known else level, is_known
            )
