"""Joins a run's links with their outcomes and their parents, to make the records of its report."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import Any

from linkspider.config import Config
from linkspider.core import urls
from linkspider.core.checks.anchors import AnchorChecker, PageAnchors, required_anchor
from linkspider.core.checks.editor_urls import parse_editor_url
from linkspider.core.checks.outcome import LIMIT_REASONS, Outcome, Reason, Verdict
from linkspider.core.checks.scope import SiteScope
from linkspider.core.checks.warnings import find_warning
from linkspider.core.extract.document import THIS_PAGE, Link, generated_role
from linkspider.core.folders import to_display_url
from linkspider.core.history.broken_links import BrokenLink
from linkspider.core.packing import unpack
from linkspider.report.copies import drop_copies, find_copies, merge_copied_anchors
from linkspider.report.documents import DocumentMaintainers
from linkspider.report.maintainers import MaintainerResolver, is_sitewide
from linkspider.report.model import LinkRecord, Occurrence, ReportPage
from linkspider.report.records import RECORD_CODEC
from linkspider.report.suggestions import add_suggestions
from linkspider.report.wordpress import PostIndex, SourceFinder
from linkspider.store.database import split_into_batches
from linkspider.store.results import ResultReader, StoredPage
from linkspider.store.run_tables import load_outcomes, load_pages
from linkspider.store.spill import Codec, SpillDict, SpillGroups
from linkspider.wordpress.sources import Source

_ROLE_INDEX = Link._fields.index("role")  # most rows end before it
_PENDING = Outcome(Reason.NOT_CHECKED)
_GENERATED = Outcome(Reason.CMS_URL)
_UNREQUESTED_REASONS = (Reason.WARNING, Reason.OFFSITE, Reason.PRIVATE_ADDRESS)
_ANCHOR_CACHE_SIZE = 16
_MAX_LINKS_IN_MEMORY = 200_000  # of those with a fragment, and of those that a CMS generated
_TARGETS_PER_BATCH = 200


def is_reportable(outcome: Outcome) -> bool:
    """Return True if the report lists links with this outcome, and so needs their occurrences."""
    return (
        outcome.verdict in (Verdict.BROKEN, Verdict.UNSURE)
        or outcome.reason in LIMIT_REASONS
        or outcome.reason == Reason.MOVED
    )


class RecordBuilder:
    """Joins the stored links of each page with the stored outcomes, to make one record per URL.

    The findings get their parents as the pages are read. The links to all other URLs are sorted first.
    """

    def __init__(
        self,
        reader: ResultReader,
        config: Config,
        known_broken: Mapping[str, BrokenLink],
        sources: list[Source],
    ) -> None:
        self._broken_links = known_broken
        self._reader = reader
        self._config = config
        self.outcomes = self._outcomes = load_outcomes(reader)
        self.stored_pages = load_pages(reader)
        self.scope = SiteScope(config)
        if final_start_url := self._outcomes.get(config.start_url, _PENDING).final_url:
            self.scope.set_final_start_url(final_start_url)
        self.maintainers = MaintainerResolver(config, self.scope)
        self._sources, self._posts = sources, PostIndex(sources, self._outcomes)
        pages = (
            (url, ReportPage(url, page.kind, page.title, self._find_maintainer(url, page)))
            for url, page in self.stored_pages.items()
            if page.followed or self.scope.is_onsite(url)
        )
        self._pages = SpillDict(pages, Codec(tuple, ReportPage._make))
        self.page_count = sum(page.followed and page.kind == "html" for page in self.stored_pages.values())
        self._anchors = AnchorChecker(self._outcomes, lru_cache(_ANCHOR_CACHE_SIZE)(self._load_anchors))
        self._findings: dict[str, LinkRecord] = {}
        self._others: SpillDict[LinkRecord] = SpillDict(codec=RECORD_CODEC)
        self._parents: SpillGroups[str] = SpillGroups()  # of the URLs that are no findings
        self._reportable_urls = {url for url, outcome in self._outcomes.items() if is_reportable(outcome)}
        self._start_url = None if self.scope.folder else config.start_url
        self._canonicals: dict[str, str] = {}  # for each page that names another URL as canonical
        self.originals: dict[str, str] = {}
        self._skips_cms_urls = config.skips_cms_urls
        # For each URL that a CMS generated: the running number, the role and the parent of each link to it.
        self._generated: SpillGroups[tuple[int, str, str]] = SpillGroups(_MAX_LINKS_IN_MEMORY)
        self._generated_count = 0
        self.skipped_roles: Counter[str] = Counter()  # of the URLs that were skipped as generated
        self.warnings: dict[str, Reason] = {}  # by URL
        self.passed_over: Counter[str] = Counter()
        # For each target, the fragment and the parent of each link that has a fragment.
        self._fragments: SpillGroups[tuple[str, str]] = SpillGroups(_MAX_LINKS_IN_MEMORY)

    @property
    def is_large(self) -> bool:
        return self._others.is_on_disk

    def is_finding(self, record: LinkRecord) -> bool:
        return record.url in self._findings

    def iter_records(self) -> Iterator[LinkRecord]:
        """Yield all records sorted by URL, except that a website's start page comes first."""
        findings = self._list_findings()
        if self._start_url in self._findings:
            yield findings.pop(0)
        yield from heapq.merge(findings, self._others.sorted_values(), key=attrgetter("url"))

    def _list_findings(self) -> list[LinkRecord]:
        return sorted(self._findings.values(), key=lambda each: (each.url != self._start_url, each.url))

    def build_records(self, raise_if_stopped: Callable[[], None]) -> list[LinkRecord]:
        """Make all records, and return the findings and a website's start page, in the report's order."""
        if self._start_url:
            self._is_reportable(self._start_url)
            self._add_finding(self._start_url)
        for url, _, links in self._reader.followed_pages():
            raise_if_stopped()
            self._add_links(self._get_page(url), unpack(links))
        self._add_missing_anchors(raise_if_stopped)
        self._add_linked_urls(raise_if_stopped)
        self._add_redirect_targets()
        self._add_generated_urls()
        if self.scope.folder:
            self._add_unreadable_files()
            self._accept_hidden_files()
        add_suggestions(self._findings.values(), self._outcomes, self._load_anchors)
        if self._canonicals:
            involved = {*self._canonicals, *self._canonicals.values()}
            followed = (
                page
                for url, page in self._pages.items()
                if url in involved and self.stored_pages[url].followed
            )
            self.originals = find_copies(followed, self._canonicals, self.scope.start_urls)
            merge_copied_anchors(self._findings, self.originals)
        for record in self._findings.values():
            if self.originals and len(record.occurrences) > 1:
                record.occurrences = drop_copies(record.occurrences, self.originals)
        if self._sources:
            SourceFinder(
                self._sources, self._posts, self._pages, self._findings, self._get_record, self.maintainers
            ).assign()
        for record in self._findings.values():
            self._assign_sitewide_to_admin(record)
        self._document_maintainers = DocumentMaintainers(
            self._pages,
            self.originals,
            self.page_count - len(self.originals),
            self._config.maintainer,
            self.is_large,
        )
        self._document_maintainers.assign(self._findings.values(), self.iter_records())
        for record in self._findings.values():
            self._assign_comments_to_admin(record)
        return self._list_findings()

    def declared_language(self, page: StoredPage | None) -> str | None:
        """Return the language that a page declares, or that of the page to which its meta refresh leads."""
        if page and page.refresh:
            target = self.stored_pages.get(self._final_url(page.refresh))
            page = target if target and target.language else page
        return page.language if page else None

    def _find_maintainer(self, url: str, page: StoredPage) -> str | None:
        return self.maintainers.resolve(url, [*self._posts.author_of(url), *page.contacts])

    def _add_unreadable_files(self) -> None:
        """Add records for unreadable files that no page links to."""
        for url, outcome in self._outcomes.items():
            if outcome.verdict is not Verdict.OK and self.scope.is_onsite(url) and not self._has_record(url):
                self._add_record(url, [])

    def _accept_hidden_files(self) -> None:
        """Count an unlinked file as OK if it was read, wherever the host's rules send its URL."""
        for url, record in self._findings.items():
            is_unlinked = record.outcome.verdict is Verdict.BROKEN and not record.occurrences
            if record.onsite and is_unlinked and url in self.stored_pages:
                record.outcome = Outcome(Reason.OK, 200, "GET")

    def _load_anchors(self, url: str) -> PageAnchors | None:
        page = self.stored_pages.get(url)
        return self._reader.anchors(page) if page and page.kind == "html" else None

    def _get_page(self, url: str) -> ReportPage:
        return self._pages.get(url) or ReportPage(url, "html", "", self._config.maintainer)

    def _has_record(self, url: str) -> bool:
        return url in self._findings or url in self._others

    def _get_record(self, url: str) -> LinkRecord | None:
        record: LinkRecord | None = self._findings.get(url) or self._others.get(url)
        return record

    def _is_reportable(self, url: str) -> bool:
        """Return True if the report may list a URL, and so needs its occurrences. Note any warning."""
        is_unrequested = (
            self.scope.folder and self._outcomes.get(url, _PENDING).reason in _UNREQUESTED_REASONS
        )
        if is_unrequested and (warning := find_warning(url, self._config)):
            self.warnings[url] = warning
            self._reportable_urls.add(url)
        elif parse_editor_url(url, onsite=True) and parse_editor_url(url, self.scope.is_onsite(url)):
            self._reportable_urls.add(url)
        return url in self._reportable_urls

    def _make_record(self, url: str, outcome: Outcome | None, parents: list[str]) -> LinkRecord:
        outcome = outcome or self._outcomes.get(url, _PENDING)
        assert outcome
        onsite = self.scope.is_onsite(url)
        is_offsite = bool(outcome.final_url or not onsite) and self.scope.is_offsite(url, outcome.final_url)
        record = LinkRecord(url, outcome, onsite, is_offsite, parents=parents)
        if onsite and outcome.verdict is Verdict.OK:
            page = self._pages.get(outcome.final_url or url)
            record.maintainer = page.maintainer if page else self.maintainers.resolve(url)
        return record

    def _add_finding(self, url: str, outcome: Outcome | None = None) -> LinkRecord:
        record = self._findings[url] = self._make_record(url, outcome, [])
        if is_reportable(record.outcome):
            self._reportable_urls.add(url)
        return record

    def _add_record(self, url: str, parents: list[str]) -> None:
        """Add a record that has no occurrences."""
        records = self._findings if self._is_reportable(url) else self._others
        records[url] = self._make_record(url, None, parents)

    def _add_linked_urls(self, raise_if_stopped: Callable[[], None]) -> None:
        """Make the records of the URLs that are linked to and are no findings."""
        on_disk = self._parents.is_on_disk

        def make_records() -> Iterator[tuple[str, LinkRecord]]:
            for url, parents in self._parents.drain():
                raise_if_stopped()
                yield url, self._make_record(url, None, parents)

        self._others = SpillDict(make_records(), RECORD_CODEC, on_disk)

    def _add_links(self, page: ReportPage, rows: list[list[Any]]) -> None:
        """Add the page as a parent of each URL that it links to, and queue the links that have a fragment.

        The loop runs for every link of every page, so it works on raw rows. A row holds the fields of a
        `Link`, starting with the URL and the fragment.
        """
        findings, buffer, parent = self._findings, self._parents.buffer, page.url
        fragments, fragment_count = self._fragments.buffer, 0
        for row in rows:
            url = row[0]
            if len(row) > _ROLE_INDEX and self._skips_cms_urls and (role := generated_role(row)):
                self._generated_count += 1
                self._generated.add(url, (self._generated_count, role, parent))
                continue
            if url != THIS_PAGE:
                if parents := buffer.get(url):
                    if parents[-1] is not parent:
                        parents.append(parent)
                elif url in findings or self._is_reportable(url):
                    self._add_parent(findings.get(url) or self._add_finding(url), page, row)
                else:
                    buffer[url] = [parent]
                if row[3] == "canonical":
                    self._add_canonical(parent, self._final_url(url))
            elif not row[1]:
                self.passed_over[row[3]] += Link(*row).times
            if row[1]:
                fragments.setdefault(url or parent, []).append((row[1], parent))
                fragment_count += 1
        self._fragments.count_added(fragment_count)
        self._parents.count_added(len(rows))

    def _add_generated_urls(self) -> None:
        """Add a record for each URL that was skipped, because only the CMS links to it."""
        counts: Counter[str] = Counter()
        first_seen: dict[str, int] = {}
        for url, links in self._generated.drain():
            if url != THIS_PAGE and not self._has_record(url):
                self._outcomes[url] = _GENERATED
                self._add_record(url, list(dict.fromkeys(parent for _, _, parent in links)))
                number, role, _ = links[0]
                counts[role] += 1
                first_seen[role] = min(number, first_seen.get(role, number))
        self.skipped_roles.update({role: counts[role] for role in sorted(counts, key=first_seen.__getitem__)})

    def _add_canonical(self, page_url: str, canonical: str) -> None:
        # In a folder, each file has to be edited, whatever it is a copy of.
        if canonical != page_url and urls.is_web_url(canonical) and not self.scope.folder:
            self._canonicals.setdefault(page_url, canonical)

    def _add_missing_anchors(self, raise_if_stopped: Callable[[], None]) -> None:
        """Add a record for each anchor that is missing. The few pages that link to one are read again."""
        errors, parents = self._check_fragments(raise_if_stopped)
        for url, links in self._reader.links_of(parents):
            page = self._get_page(url)
            for row in unpack(links):
                error = errors.get((row[0] or url, row[1]))
                if error and not (self._skips_cms_urls and generated_role(row)):
                    self._add_parent(self._findings.get(error[0]) or self._add_finding(*error), page, row)

    def _check_fragments(
        self, raise_if_stopped: Callable[[], None]
    ) -> tuple[dict[tuple[str, str], tuple[str, Outcome]], set[str]]:
        """Return the error of each target and fragment that has one, and the pages with such a link."""
        errors = {}
        parents: set[str] = set()
        for batch in map(dict, split_into_batches(self._fragments.drain(), _TARGETS_PER_BATCH)):
            raise_if_stopped()
            for url in self._reader.prefetch_anchors(batch, self._final_url):
                for fragment, links in groupby(batch[url], itemgetter(0)):
                    if error := self._check_anchor(url, fragment):
                        errors[url, fragment] = error
                        parents.update(parent for _, parent in links)
        return errors, parents

    def _final_url(self, url: str) -> str:
        return self._outcomes.get(url, _PENDING).final_url or url

    def _check_anchor(self, url: str, fragment: str) -> tuple[str, Outcome] | None:
        """Return the URL and the outcome for an anchor's own record, or None if it needs none."""
        outcome = self._outcomes.get(url, _PENDING)
        if not (outcome.recalled and outcome.verdict is Verdict.OK) or url in self._pages:
            return self._anchors.find_error(url, fragment)
        # The page was not due for a check and was not read, so its anchors keep their last verdict too.
        known = self._broken_links.get(f"{url}#{required_anchor(fragment)}")
        if known is None:
            return None
        return known.url, outcome._replace(reason=known.reason)

    def _add_parent(self, record: LinkRecord, page: ReportPage, row: list[Any]) -> None:
        """Record that the page links to the URL. A repeated link only adds to the count and the lines."""
        if not record.parents or record.parents[-1] != page.url:
            record.parents.append(page.url)
            if record.url in self._reportable_urls:
                record.occurrences.append(Occurrence(page, Link(*row), page.maintainer))
        elif record.occurrences:
            last, new = record.occurrences[-1], Link(*row)
            lines = sorted({*last.link.lines, *new.lines})
            places = tuple(dict.fromkeys((*last.link.places, *new.places)))
            link = last.link._replace(lines=lines, times=last.link.times + new.times, places=places)
            record.occurrences[-1] = last._replace(link=link)

    def _add_redirect_targets(self) -> None:
        """Add records for pages that were reached only through a redirect.

        If no other page links to a page, the URLs that redirect to it become its parents. The start URL
        always becomes a parent of the page that it redirects to.
        """
        redirects: SpillGroups[str] = SpillGroups()
        for url, outcome in self._outcomes.items():
            is_redirect = outcome.final_url and outcome.verdict is Verdict.OK
            if is_redirect and outcome.final_url in self._pages and self._has_record(url):
                redirects.add(outcome.final_url or "", url)
        for url in self._pages:
            if not self._has_record(url) and url in self._outcomes:
                self._add_record(url, [])
        for url, sources in redirects.drain():
            record = self._get_record(url)
            if record is None or url not in self._outcomes:
                continue
            is_linked = any(parent != url for parent in record.parents)
            if new_parents := [each for each in sources if not is_linked or each == self._config.start_url]:
                record.parents = sorted({*record.parents, *new_parents})
                if url not in self._findings:
                    self._others[url] = record

    def _assign_sitewide_to_admin(self, record: LinkRecord) -> None:
        """Mark a link that is on most pages as sitewide, and assign it to the site's administrator.

        Such a link is probably in a template, so it is not up to the maintainers of the pages.
        """
        pages_with_link = sum(
            each.page.kind == "html" and not (each.link.is_in_comment or each.sources)
            for each in record.occurrences
        )
        record.sitewide |= is_sitewide(pages_with_link, self.page_count - len(self.originals))
        if record.sitewide and self._config.maintainer:
            record.occurrences = [
                each if each.sources else each._replace(maintainer=self._config.maintainer)
                for each in record.occurrences
            ]

    def _assign_comments_to_admin(self, record: LinkRecord) -> None:
        """Assign the links in visitors' comments to the administrator, who can moderate them."""
        for index, occurrence in enumerate(record.occurrences):
            if occurrence.link.is_in_comment:
                record.occurrences[index] = occurrence._replace(maintainer=self._config.maintainer)

    def find_pages(self, display_urls: set[str]) -> dict[str, ReportPage]:
        """Return the pages that have these URLs or, in a folder, these paths."""
        if not display_urls:
            return {}
        pages = ((to_display_url(url), page) for url, page in self._pages.items())
        return {
            url: page._replace(url=url, maintainer=self._document_maintainers.first_maintainer(page))
            for url, page in pages
            if url in display_urls
        }

    def find_sitemap_only_pages(self) -> list[ReportPage]:
        """Return the HTML pages that a sitemap lists but no other page links to."""
        sitemaps = {url for url, page in self._pages.items() if page.kind == "sitemap"}
        if not sitemaps:
            return []
        is_linked: SpillGroups[bool] = SpillGroups()  # False for each listing in a sitemap
        for record in self.iter_records():
            url = record.outcome.final_url or record.url
            if not sitemaps.isdisjoint(record.parents):
                is_linked.add(url, False)
            if any(each != url and each not in sitemaps and each in self._pages for each in record.parents):
                is_linked.add(url, True)
        unlinked = (
            url for url, flags in is_linked.drain() if not (any(flags) or url in self.scope.start_urls)
        )
        return [page for page in map(self._pages.get, unlinked) if page and page.kind == "html"]
