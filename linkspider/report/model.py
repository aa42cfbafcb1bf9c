"""A report, before it has a format.

Which broken links make a check fail: the setting `fail_on`.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from linkspider.archives.lookup import ArchiveLookup
from linkspider.config import Config
from linkspider.core.checks.outcome import Outcome, Verdict
from linkspider.core.crawl.finish_reasons import FinishReason
from linkspider.core.extract.document import Link
from linkspider.core.history.broken_links import BrokenLink
from linkspider.core.history.health import HealthState, LinkHealth
from linkspider.core.history.notifications import is_transient_outcome
from linkspider.core.history.pins import Pin
from linkspider.store.notifications import Notification
from linkspider.store.runs import Run, TrendPoint
from linkspider.store.wikis import Edit


class ReportPage(NamedTuple):
    url: str
    kind: str
    title: str
    maintainer: str | None


class Occurrence(NamedTuple):
    """Where a link stands, and who can mend it there."""

    page: ReportPage
    link: Link
    maintainer: str | None


@dataclass(slots=True)
class RecordHistory:
    """What is known of a link from outside this run."""

    health: LinkHealth = field(default_factory=LinkHealth)
    pin: Pin | None = None
    lookup: ArchiveLookup | None = None
    broken_link: BrokenLink | None = None


@dataclass(slots=True)
class LinkRecord:
    url: str
    outcome: Outcome
    onsite: bool
    is_offsite: bool  # it is, or redirects to, a web address on another server
    maintainer: str | None = None
    parents: list[str] = field(default_factory=list)
    occurrences: list[Occurrence] = field(default_factory=list)  # only for the links that people are shown
    sitewide: bool = False  # on most pages of a large site, as in a footer
    state: HealthState | None = None  # None for an anchor, and for what is no web address
    history: RecordHistory | None = None  # only for failing links, and for those that may have a copy
    suggestion: str | None = None  # a good onsite URL or anchor that it may have meant

    @property
    def is_transient(self) -> bool:
        return self.is_offsite and self.state is not HealthState.DEAD and is_transient_outcome(self.outcome)

    @property
    def lookup(self) -> ArchiveLookup | None:
        return self.history.lookup if self.history else None

    @property
    def archive_url(self) -> str | None:
        return self.lookup.archive_url if self.lookup else None


@dataclass
class RunComparison:
    run_id: int
    earlier_runs: list[TrendPoint]
    broken_links: list[BrokenLink]  # as they stand after this run
    notified: dict[Notification, float]

    @cached_property
    def new(self) -> set[str]:
        """In a site's first run nothing is new, since all would be."""
        return {
            fault.url
            for fault in self.broken_links
            if self.earlier_runs and fault.first_run == self.run_id and not fault.mended_run
        }

    @cached_property
    def fixed(self) -> list[BrokenLink]:
        return sorted(fault for fault in self.broken_links if fault.mended_run)


@dataclass
class LeftOutCounts:
    """What the settings and robots.txt kept the crawl from, with the number of URLs for each."""

    subdomains: Counter[str] = field(default_factory=Counter)
    barred: Counter[str] = field(default_factory=Counter)
    excluded: Counter[str] = field(default_factory=Counter)
    not_included: Counter[str] = field(default_factory=Counter)
    actions: Counter[str] = field(default_factory=Counter)
    private: Counter[str] = field(default_factory=Counter)
    offsite: int = 0


@dataclass
class Report:
    run: Run
    config: Config
    servers: list[str]
    records: list[LinkRecord]  # the start page first, then by URL
    page_count: int
    left_out: LeftOutCounts
    only_in_sitemap: list[ReportPage]
    start_page_needs_rendering: bool  # the start page is built by scripts that did not run
    rejected_addresses: list[str]  # read from pages, but outside `mail_domains`
    edits: list[Edit]  # to a wiki
    comparison: RunComparison

    @property
    def time(self) -> float:
        return self.run.finished_at or self.run.started_at

    @cached_property
    def counts(self) -> Counter[Verdict]:
        return Counter(record.outcome.verdict for record in self.records)

    @property
    def checked(self) -> int:
        return sum(self.counts[verdict] for verdict in (Verdict.OK, Verdict.BROKEN, Verdict.UNSURE))

    @property
    def complete(self) -> bool:
        return self.run.ending == FinishReason.FINISHED

    @property
    def has_usable_result(self) -> bool:
        return (
            self.run.ending not in (FinishReason.FAILED, FinishReason.INTERRUPTED)
            and self.checked > 0
            and (self.page_count > 0 or not (self.config.api or self.config.folder))
        )

    @cached_property
    def broken(self) -> list[LinkRecord]:
        return self.sort_by_impact(
            record for record in self.records if record.outcome.verdict is Verdict.BROKEN
        )

    @staticmethod
    def sort_by_impact(records: Iterable[LinkRecord]) -> list[LinkRecord]:
        """Those that affect the most pages first."""
        return sorted(records, key=lambda record: (-len(record.parents), not record.onsite, record.url))


def fails_check(record: LinkRecord, report: Report) -> bool:
    """For a broken link."""
    match report.config.fail_on:
        case "dead":
            return not record.is_offsite or record.state in (HealthState.DEAD, HealthState.PERMADEAD)
        case "new":
            # Were nothing new in a first run, a job that loses its database could never fail.
            return not report.comparison.earlier_runs or record.url in report.comparison.new
    return True


def failing_records(report: Report) -> list[LinkRecord]:
    return [record for record in report.broken if fails_check(record, report)]
