"""A report, before it has a format."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from linkspider.archives.lookup import Lookup
from linkspider.config import Config
from linkspider.crawl.ending import Ending
from linkspider.extract.document import Link
from linkspider.history.faults import Fault
from linkspider.history.health import Health, State
from linkspider.history.pins import Pin
from linkspider.history.telling import often_passes
from linkspider.judge.outcome import Outcome, Verdict
from linkspider.store.edits import Edit
from linkspider.store.letters import Telling
from linkspider.store.runs import EarlierRun, Run


class Page(NamedTuple):
    url: str
    kind: str
    title: str
    maintainer: str | None


class Spot(NamedTuple):
    """Where a link stands, and who can mend it there."""

    page: Page
    link: Link
    maintainer: str | None


@dataclass(slots=True)
class Background:
    """What is known of a link from outside this run."""

    health: Health = field(default_factory=Health)
    pin: Pin | None = None
    lookup: Lookup | None = None
    fault: Fault | None = None


@dataclass(slots=True)
class Record:
    url: str
    outcome: Outcome
    onsite: bool
    is_offsite: bool  # it is, or redirects to, a web address on another server
    maintainer: str | None = None
    parents: list[str] = field(default_factory=list)
    spots: list[Spot] = field(default_factory=list)  # only for the links that people are shown
    sitewide: bool = False  # on most pages of a large site, as in a footer
    state: State | None = None  # None for an anchor, and for what is no web address
    background: Background | None = None  # only for failing links, and for those that may have a copy
    suggestion: str | None = None  # a good onsite URL or anchor that it may have meant

    @property
    def may_pass(self) -> bool:
        return self.is_offsite and self.state is not State.DEAD and often_passes(self.outcome)

    @property
    def lookup(self) -> Lookup | None:
        return self.background.lookup if self.background else None

    @property
    def archive_url(self) -> str | None:
        return self.lookup.archive_url if self.lookup else None


@dataclass
class Past:
    run_id: int
    earlier_runs: list[EarlierRun]
    faults: list[Fault]  # as they stand after this run
    told: dict[Telling, float]

    @cached_property
    def new(self) -> set[str]:
        """In a site's first run nothing is new, since all would be."""
        return {
            fault.url
            for fault in self.faults
            if self.earlier_runs and fault.first_run == self.run_id and not fault.mended_run
        }

    @cached_property
    def mended(self) -> list[Fault]:
        return sorted(fault for fault in self.faults if fault.mended_run)


@dataclass
class LeftOut:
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
    records: list[Record]  # the start page first, then by URL
    page_count: int
    left_out: LeftOut
    only_in_sitemap: list[Page]
    unrendered_shell: bool  # the start page is built by scripts that did not run
    addresses_refused: list[str]  # read from pages, but outside `mail_domains`
    edits: list[Edit]  # to a wiki
    past: Past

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
        return self.run.ending == Ending.FINISHED

    @property
    def did_its_job(self) -> bool:
        return (
            self.run.ending not in (Ending.FAILED, Ending.INTERRUPTED)
            and self.checked > 0
            and (self.page_count > 0 or not (self.config.api or self.config.folder))
        )

    @cached_property
    def broken(self) -> list[Record]:
        return self.ranked(record for record in self.records if record.outcome.verdict is Verdict.BROKEN)

    @staticmethod
    def ranked(records: Iterable[Record]) -> list[Record]:
        """Those that affect the most pages first."""
        return sorted(records, key=lambda record: (-len(record.parents), not record.onsite, record.url))
