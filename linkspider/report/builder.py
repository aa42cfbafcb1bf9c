"""Makes the report from the store alone, so that a resumed run ends in the same one as an unbroken run."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from sys import intern
from typing import Any

from linkspider.config import Config
from linkspider.core.checks.anchors import AnchorChecker, PageAnchors, required_anchor
from linkspider.core.checks.outcome import LIMIT_REASONS, Outcome, Reason, Verdict
from linkspider.core.checks.scope import SiteScope
from linkspider.core.extract.document import THIS_PAGE, Link
from linkspider.core.folders import to_display_url
from linkspider.core.history.broken_links import BrokenLink
from linkspider.core.packing import unpack
from linkspider.report.comparison import attach_history, compare_with_earlier_runs
from linkspider.report.coverage import count_left_out
from linkspider.report.maintainers import MaintainerResolver, is_sitewide
from linkspider.report.model import LinkRecord, Occurrence, Report, ReportPage
from linkspider.report.suggestions import add_suggestions
from linkspider.store.database import Database
from linkspider.store.history import load_broken_links
from linkspider.store.results import ResultReader
from linkspider.store.runs import load_run
from linkspider.store.wikis import load_edits

_PENDING = Outcome(Reason.NOT_CHECKED)
_ANCHOR_CACHE_SIZE = 16
_FRAGMENT_BATCH_SIZE = 30_000


def is_reportable(outcome: Outcome) -> bool:
    """Whether people get to see the link, and so need to be told where it stands."""
    return (
        outcome.verdict in (Verdict.BROKEN, Verdict.UNSURE)
        or outcome.reason in LIMIT_REASONS
        or outcome.reason == Reason.MOVED
    )


def build_report(database: Database, run_id: int) -> Report:
    run = load_run(database, run_id)
    config = Config.model_validate(run.settings | {"ca_file": None})
    faults = {
        fault.url: fault
        for fault in load_broken_links(database, run.site)
        if fault.mended_run in (None, run_id)
    }
    assembly = _RecordBuilder(ResultReader(database, run_id), config, faults)
    records = assembly.build_records()
    unfollowed = (page.url for page in assembly.stored_pages.values() if not page.followed)
    folder, start_url = config.folder, assembly.scope.start_urls[-1]
    start_page = assembly.stored_pages.get(f"{start_url}index.html" if folder else start_url)
    left_out, only_in_sitemap = (
        count_left_out(records, unfollowed, assembly.scope),
        assembly.find_sitemap_only_pages(),
    )
    attach_history(database, run, config, records)
    pages_read = set(map(to_display_url, assembly.stored_pages)) if folder else assembly.stored_pages
    for record in records if folder else ():
        _convert_urls_to_paths(record)
    return Report(
        run=run,
        config=config,
        servers=assembly.scope.servers,
        records=records,
        page_count=assembly.page_count,
        left_out=left_out,
        only_in_sitemap=only_in_sitemap,
        start_page_needs_rendering=bool(start_page and start_page.scripted and config.render == "never"),
        rejected_addresses=sorted(assembly.maintainers.rejected_addresses),
        edits=load_edits(database, run_id),
        comparison=compare_with_earlier_runs(database, run, config, records, faults, pages_read.__contains__),
    )


def _convert_urls_to_paths(record: LinkRecord) -> None:
    """From here on, a folder's files are known by their paths."""
    final_url, suggestion = record.outcome.final_url, record.suggestion
    record.url, record.parents = to_display_url(record.url), list(map(to_display_url, record.parents))
    record.outcome = record.outcome._replace(final_url=final_url and to_display_url(final_url))
    record.suggestion = suggestion and to_display_url(suggestion)
    record.occurrences = [
        spot._replace(page=spot.page._replace(url=to_display_url(spot.page.url)))
        for spot in record.occurrences
    ]


class _RecordBuilder:
    def __init__(self, stored: ResultReader, config: Config, faults: Mapping[str, BrokenLink]) -> None:
        self._broken_links = faults
        self._stored = stored
        self._config = config
        self._outcomes = stored.outcomes()
        self.stored_pages = stored.pages()
        self.scope = SiteScope(config)
        if arrival := self._outcomes.get(config.start_url, _PENDING).final_url:
            self.scope.set_final_start_url(arrival)
        self.maintainers = MaintainerResolver(config, self.scope)
        self._pages = {
            url: ReportPage(url, page.kind, page.title, self.maintainers.resolve(url, page.contacts))
            for url, page in self.stored_pages.items()
            if self.scope.is_onsite(url) or page.followed
        }
        self.page_count = sum(page.followed and page.kind == "html" for page in self.stored_pages.values())
        self._anchors = AnchorChecker(self._outcomes, lru_cache(_ANCHOR_CACHE_SIZE)(self._load_anchors))
        self._records: dict[str, LinkRecord] = {}
        self._reportable_urls: set[str] = set()
        self._pending_fragments: list[tuple[str, str, ReportPage, list[str]]] = []

    def build_records(self) -> list[LinkRecord]:
        first = [] if self.scope.folder else [self._add_record(self._config.start_url)]
        for url, _, links in self._stored.followed_pages():
            self._add_links(
                self._pages.get(url) or ReportPage(url, "html", "", self._config.maintainer), unpack(links)
            )
        self._add_missing_anchors()
        self._add_redirect_targets()
        if self.scope.folder:
            self._add_unreadable_files()
        add_suggestions(self._records.values(), self._outcomes, self._load_anchors)
        for record in self._records.values():
            self._assign_sitewide_to_admin(record)
        return first + [
            self._records[url] for url in sorted(self._records) if not first or url != first[0].url
        ]

    def _add_unreadable_files(self) -> None:
        """Though nothing links to them."""
        for url, outcome in self._outcomes.items():
            if outcome.verdict is not Verdict.OK and url not in self._records and self.scope.is_onsite(url):
                self._add_record(url)

    def _load_anchors(self, url: str) -> PageAnchors | None:
        page = self.stored_pages.get(url)
        return self._stored.anchors(page) if page and page.kind == "html" else None

    def _add_record(self, url: str, outcome: Outcome | None = None) -> LinkRecord:
        url, outcome = intern(url), outcome or self._outcomes.get(url, _PENDING)
        onsite = self.scope.is_onsite(url)
        is_offsite = bool(outcome.final_url or not onsite) and self.scope.is_offsite(url, outcome.final_url)
        record = self._records[url] = LinkRecord(url, outcome, onsite, is_offsite)
        if record.onsite and outcome.verdict is Verdict.OK:
            page = self._pages.get(outcome.final_url or url)
            record.maintainer = page.maintainer if page else self.maintainers.resolve(url)
        if is_reportable(outcome):
            self._reportable_urls.add(url)
        return record

    def _add_links(self, page: ReportPage, rows: list[list[Any]]) -> None:
        """This runs for every link of every page."""
        records, with_spots, parent = self._records, self._reportable_urls, page.url
        for row in rows:
            if (url := row[0]) != THIS_PAGE:
                record = records.get(url) or self._add_record(url)
                if url in with_spots:
                    self._add_parent(record, page, row)
                elif not record.parents or record.parents[-1] is not parent:
                    record.parents.append(parent)
            if row[1]:
                self._pending_fragments.append((url or parent, row[1], page, row))
        if len(self._pending_fragments) >= _FRAGMENT_BATCH_SIZE:
            self._add_missing_anchors()

    def _add_missing_anchors(self) -> None:
        """In the order of their targets, so that each page's anchors are loaded once."""
        waiting, self._pending_fragments = self._pending_fragments, []
        fragments: defaultdict[str, set[str]] = defaultdict(set)
        for url, fragment, _, _ in waiting:
            fragments[url].add(fragment)
        faults = {
            (url, fragment): self._check_anchor(url, fragment)
            for url in self._stored.prefetch_anchors(sorted(fragments), self._final_url)
            for fragment in fragments[url]
        }
        for url, fragment, page, row in waiting:
            if fault := faults[url, fragment]:
                self._add_parent(self._records.get(fault[0]) or self._add_record(*fault), page, row)

    def _final_url(self, url: str) -> str:
        return self._outcomes.get(url, _PENDING).final_url or url

    def _check_anchor(self, url: str, fragment: str) -> tuple[str, Outcome] | None:
        """A page that was not due was not read, so its anchors keep their last verdict too."""
        outcome = self._outcomes.get(url, _PENDING)
        if not (outcome.recalled and outcome.verdict is Verdict.OK):
            return self._anchors.find_error(url, fragment)
        known = self._broken_links.get(f"{url}#{required_anchor(fragment)}")
        return known and (known.url, outcome._replace(reason=known.reason))

    def _add_parent(self, record: LinkRecord, page: ReportPage, row: list[Any]) -> None:
        if not record.parents or record.parents[-1] != page.url:
            record.parents.append(page.url)
            if record.url in self._reportable_urls:
                record.occurrences.append(Occurrence(page, Link(*row), page.maintainer))
        elif record.occurrences and (more := Link(*row).lines):
            last = record.occurrences[-1]
            record.occurrences[-1] = last._replace(
                link=last.link._replace(lines=sorted({*last.link.lines, *more}))
            )

    def _add_redirect_targets(self) -> None:
        """Where nothing else links to such a page, the URLs that redirect to it stand as its parents."""
        sources: defaultdict[str, list[str]] = defaultdict(list)
        for url, record in self._records.items():
            if record.outcome.final_url in self._pages and record.outcome.verdict is Verdict.OK:
                sources[record.outcome.final_url or ""].append(url)
        for url in self._pages.keys() & self._outcomes.keys():
            record = self._records.get(url) or self._add_record(url)
            is_linked = any(parent != url for parent in record.parents)
            extra = [
                source for source in sources.get(url, ()) if not is_linked or source == self._config.start_url
            ]
            record.parents = sorted({*record.parents, *extra}) if extra else record.parents

    def _assign_sitewide_to_admin(self, record: LinkRecord) -> None:
        record.sitewide = is_sitewide(
            sum(spot.page.kind == "html" for spot in record.occurrences), self.page_count
        )
        if record.sitewide and self._config.maintainer:
            record.occurrences = [
                spot._replace(maintainer=self._config.maintainer) for spot in record.occurrences
            ]

    def find_sitemap_only_pages(self) -> list[ReportPage]:
        sitemaps = {url for url, page in self._pages.items() if page.kind == "sitemap"}
        listed, linked = set(), set(self.scope.start_urls)
        for record in self._records.values() if sitemaps else ():
            url = record.outcome.final_url or record.url
            for parent in record.parents:
                if parent in sitemaps:
                    listed.add(url)
                elif parent != url and parent in self._pages:
                    linked.add(url)
        pages = (self._pages.get(url) for url in sorted(listed - linked))
        return [page for page in pages if page and page.kind == "html"]
