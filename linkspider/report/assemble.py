"""Makes the report from the store alone, so that a resumed run ends in the same one as an unbroken run."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from sys import intern
from typing import Any

from linkspider.config import Config
from linkspider.extract.document import THIS_PAGE, Link
from linkspider.folders import shown
from linkspider.history.faults import Fault
from linkspider.judge.anchors import AnchorJudge, Anchors, anchor_named
from linkspider.judge.outcome import LIMITS, Outcome, Reason, Verdict
from linkspider.judge.scope import Scope
from linkspider.packing import unpack
from linkspider.report.left_out import left_out_of
from linkspider.report.maintainers import Maintainers, is_sitewide
from linkspider.report.model import Page, Record, Report, Spot
from linkspider.report.past import add_states, past_of
from linkspider.report.suggestions import add_suggestions
from linkspider.store.database import Database
from linkspider.store.edits import load_edits
from linkspider.store.faults import load_faults
from linkspider.store.findings import StoredFindings
from linkspider.store.runs import load_run

_PENDING = Outcome(Reason.NOT_CHECKED)
_PAGES_CACHED = 16
_FRAGMENTS_AT_ONCE = 30_000


def is_shown(outcome: Outcome) -> bool:
    """Whether people get to see the link, and so need to be told where it stands."""
    return (
        outcome.verdict in (Verdict.BROKEN, Verdict.UNSURE)
        or outcome.reason in LIMITS
        or outcome.reason == Reason.MOVED
    )


def assemble(database: Database, run_id: int) -> Report:
    run = load_run(database, run_id)
    config = Config.model_validate(run.settings | {"ca_file": None})
    faults = {
        fault.url: fault for fault in load_faults(database, run.site) if fault.mended_run in (None, run_id)
    }
    assembly = _Assembly(StoredFindings(database, run_id), config, faults)
    records = assembly.records()
    unfollowed = (page.url for page in assembly.stored_pages.values() if not page.followed)
    folder, start_url = config.folder, assembly.scope.start_urls[-1]
    start_page = assembly.stored_pages.get(f"{start_url}index.html" if folder else start_url)
    left_out, only_in_sitemap = left_out_of(records, unfollowed, assembly.scope), assembly.only_in_sitemap()
    add_states(database, run, config, records)
    pages_read = set(map(shown, assembly.stored_pages)) if folder else assembly.stored_pages
    for record in records if folder else ():
        _show_paths(record)
    return Report(
        run=run,
        config=config,
        servers=assembly.scope.servers,
        records=records,
        page_count=assembly.page_count,
        left_out=left_out,
        only_in_sitemap=only_in_sitemap,
        unrendered_shell=bool(start_page and start_page.scripted and config.render == "never"),
        addresses_refused=sorted(assembly.maintainers.refused),
        edits=load_edits(database, run_id),
        past=past_of(database, run, config, records, faults, pages_read.__contains__),
    )


def _show_paths(record: Record) -> None:
    """From here on, a folder's files are known by their paths."""
    final_url, suggestion = record.outcome.final_url, record.suggestion
    record.url, record.parents = shown(record.url), list(map(shown, record.parents))
    record.outcome = record.outcome._replace(final_url=final_url and shown(final_url))
    record.suggestion = suggestion and shown(suggestion)
    record.spots = [spot._replace(page=spot.page._replace(url=shown(spot.page.url))) for spot in record.spots]


class _Assembly:
    def __init__(self, stored: StoredFindings, config: Config, faults: Mapping[str, Fault]) -> None:
        self._faults = faults
        self._stored = stored
        self._config = config
        self._outcomes = stored.outcomes()
        self.stored_pages = stored.pages()
        self.scope = Scope(config)
        if arrival := self._outcomes.get(config.start_url, _PENDING).final_url:
            self.scope.arrive_at(arrival)
        self.maintainers = Maintainers(config, self.scope)
        self._pages = {
            url: Page(url, page.kind, page.title, self.maintainers.of(url, page.contacts))
            for url, page in self.stored_pages.items()
            if self.scope.is_onsite(url) or page.followed
        }
        self.page_count = sum(page.followed and page.kind == "html" for page in self.stored_pages.values())
        self._anchors = AnchorJudge(self._outcomes, lru_cache(_PAGES_CACHED)(self._anchors_at))
        self._records: dict[str, Record] = {}
        self._shown: set[str] = set()
        self._with_fragments: list[tuple[str, str, Page, list[str]]] = []

    def records(self) -> list[Record]:
        first = [] if self.scope.folder else [self._record(self._config.start_url)]
        for url, _, links in self._stored.followed_pages():
            self._add_links(
                self._pages.get(url) or Page(url, "html", "", self._config.maintainer), unpack(links)
            )
        self._add_missing_anchors()
        self._add_pages_behind_redirects()
        if self.scope.folder:
            self._add_files_not_read()
        add_suggestions(self._records.values(), self._outcomes, self._anchors_at)
        for record in self._records.values():
            self._give_to_administrator_if_sitewide(record)
        return first + [
            self._records[url] for url in sorted(self._records) if not first or url != first[0].url
        ]

    def _add_files_not_read(self) -> None:
        """Though nothing links to them."""
        for url, outcome in self._outcomes.items():
            if outcome.verdict is not Verdict.OK and url not in self._records and self.scope.is_onsite(url):
                self._record(url)

    def _anchors_at(self, url: str) -> Anchors | None:
        page = self.stored_pages.get(url)
        return self._stored.anchors(page) if page and page.kind == "html" else None

    def _record(self, url: str, outcome: Outcome | None = None) -> Record:
        url, outcome = intern(url), outcome or self._outcomes.get(url, _PENDING)
        onsite = self.scope.is_onsite(url)
        is_offsite = bool(outcome.final_url or not onsite) and self.scope.is_offsite(url, outcome.final_url)
        record = self._records[url] = Record(url, outcome, onsite, is_offsite)
        if record.onsite and outcome.verdict is Verdict.OK:
            page = self._pages.get(outcome.final_url or url)
            record.maintainer = page.maintainer if page else self.maintainers.of(url)
        if is_shown(outcome):
            self._shown.add(url)
        return record

    def _add_links(self, page: Page, rows: list[list[Any]]) -> None:
        """This runs for every link of every page."""
        records, with_spots, parent = self._records, self._shown, page.url
        for row in rows:
            if (url := row[0]) != THIS_PAGE:
                record = records.get(url) or self._record(url)
                if url in with_spots:
                    self._add_parent(record, page, row)
                elif not record.parents or record.parents[-1] is not parent:
                    record.parents.append(parent)
            if row[1]:
                self._with_fragments.append((url or parent, row[1], page, row))
        if len(self._with_fragments) >= _FRAGMENTS_AT_ONCE:
            self._add_missing_anchors()

    def _add_missing_anchors(self) -> None:
        """In the order of their targets, so that each page's anchors are loaded once."""
        waiting, self._with_fragments = self._with_fragments, []
        fragments: defaultdict[str, set[str]] = defaultdict(set)
        for url, fragment, _, _ in waiting:
            fragments[url].add(fragment)
        faults = {
            (url, fragment): self._anchor_fault(url, fragment)
            for url in self._stored.with_anchors_at_hand(sorted(fragments), self._page_behind)
            for fragment in fragments[url]
        }
        for url, fragment, page, row in waiting:
            if fault := faults[url, fragment]:
                self._add_parent(self._records.get(fault[0]) or self._record(*fault), page, row)

    def _page_behind(self, url: str) -> str:
        return self._outcomes.get(url, _PENDING).final_url or url

    def _anchor_fault(self, url: str, fragment: str) -> tuple[str, Outcome] | None:
        """A page that was not due was not read, so its anchors keep their last verdict too."""
        outcome = self._outcomes.get(url, _PENDING)
        if not (outcome.recalled and outcome.verdict is Verdict.OK):
            return self._anchors.fault(url, fragment)
        known = self._faults.get(f"{url}#{anchor_named(fragment)}")
        return known and (known.url, outcome._replace(reason=known.reason))

    def _add_parent(self, record: Record, page: Page, row: list[Any]) -> None:
        if not record.parents or record.parents[-1] != page.url:
            record.parents.append(page.url)
            if record.url in self._shown:
                record.spots.append(Spot(page, Link(*row), page.maintainer))
        elif record.spots and (more := Link(*row).lines):
            last = record.spots[-1]
            record.spots[-1] = last._replace(link=last.link._replace(lines=sorted({*last.link.lines, *more})))

    def _add_pages_behind_redirects(self) -> None:
        """Where nothing else links to such a page, the URLs that redirect to it stand as its parents."""
        sources: defaultdict[str, list[str]] = defaultdict(list)
        for url, record in self._records.items():
            if record.outcome.final_url in self._pages and record.outcome.verdict is Verdict.OK:
                sources[record.outcome.final_url or ""].append(url)
        for url in self._pages.keys() & self._outcomes.keys():
            record = self._records.get(url) or self._record(url)
            is_linked = any(parent != url for parent in record.parents)
            extra = [
                source for source in sources.get(url, ()) if not is_linked or source == self._config.start_url
            ]
            record.parents = sorted({*record.parents, *extra}) if extra else record.parents

    def _give_to_administrator_if_sitewide(self, record: Record) -> None:
        record.sitewide = is_sitewide(sum(spot.page.kind == "html" for spot in record.spots), self.page_count)
        if record.sitewide and self._config.maintainer:
            record.spots = [spot._replace(maintainer=self._config.maintainer) for spot in record.spots]

    def only_in_sitemap(self) -> list[Page]:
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
