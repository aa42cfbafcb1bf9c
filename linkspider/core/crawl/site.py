"""The crawl of a website."""

from collections.abc import Callable, Iterable, Set
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from linkspider.core import urls
from linkspider.core.checks.conditional import CacheValidators
from linkspider.core.checks.link_check import CheckResult, check_link, check_start_url
from linkspider.core.checks.outcome import (
    PINNED_REASONS,
    TRAP_REASONS,
    Outcome,
    Reason,
    Verdict,
    is_transient,
)
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.repeats import RepeatDetector, Targets
from linkspider.core.checks.robots import RobotsFile, make_robots_step
from linkspider.core.checks.steps import AwaitIdle, ReadMode, Steps
from linkspider.core.checks.traps import Referrer, TrapDetector
from linkspider.core.crawl.finish_reasons import RunFailure
from linkspider.core.crawl.history_aware import HistoryAwareCrawl, HistoryLookup
from linkspider.core.crawl.outage import ACCESS_DENIED_REASONS, OutageDetector
from linkspider.core.crawl.results import CrawledPage
from linkspider.core.crawl.sitemap_dates import SitemapDates
from linkspider.core.extract.document import NAVIGATION_LINK_KINDS, THIS_PAGE, Document, Link, PackedLinks
from linkspider.i18n.coded_text import CodedText

_MAX_LATE_CHECKS = 3  # of one URL; there is more than one only if the site goes down again meanwhile
_MIN_RATE_LIMITED_PAGES = 2


class SiteCrawl(HistoryAwareCrawl):
    """Follows links from the start page, within the site's scope, and checks every link it finds.

    It also reads robots.txt and sitemaps, avoids crawler traps, and halts if the whole site fails.
    """

    def __init__(self, policy: CrawlPolicy, clock: Callable[[], float], history: HistoryLookup) -> None:
        super().__init__(policy, clock, history)
        self._is_finished = False
        # The number of URLs that were done before the run was resumed. They come first in `runner.done`.
        self._resumed_count = 0
        self._unreadable_robots: list[str] = []
        self._scope = policy.scope
        self._trap_detector = TrapDetector(policy.config, datetime.fromtimestamp(policy.now(), UTC).year)
        self._repeat_detector = RepeatDetector(policy, self._trap_detector, self._filter_unseen)
        self._outage_detector = OutageDetector(policy, clock, lambda: self.runner.holding_site())
        # By origin, the links that wait for its robots.txt, each as (url, kind, source).
        self._awaiting_robots: dict[str, list[tuple[str, str, Referrer]]] = {}
        self._origins_opened: set[str] = set()
        self._sitemap_dates = SitemapDates(policy.now)

    def start(self) -> None:
        """Begin a new crawl at the start URL."""
        url = self.policy.config.start_url
        self.runner.spawn(self._check_start(url), url)
        self.runner.run()

    def resume(self, outcomes: dict[str, Outcome], pages: Iterable[tuple[Referrer, PackedLinks]]) -> None:
        """Continue an unfinished run from its stored outcomes and the links of its stored pages.

        Whether to skip a URL is decided again, since the settings and pins may have changed.
        """
        start_url = self.policy.config.start_url
        start_outcome = outcomes.get(start_url)
        if start_outcome is None or not _was_read(start_outcome):
            self.start()
            return
        self._scope.set_final_start_url(start_outcome.final_url or start_url)
        self._restore_outcomes(outcomes)
        self._restore_traps(outcomes)
        self._open_origin(urls.get_origin(self._scope.start_urls[-1]))
        skipped = {url for url, outcome in outcomes.items() if outcome.reason == Reason.REPEATING_PAGES}
        pages = ((source, self._links_to_follow(links)) for source, links in pages)
        for source, targets in self._repeat_detector.restore(pages, skipped):
            if self._is_good_page(source.url):
                self._outage_detector.record_good_page(source.url)
            self._schedule_links(targets, source)
        self.runner.run()

    def _links_to_follow(self, links: PackedLinks) -> PackedLinks:
        """Leave out the URLs that a CMS generated.

        They get no outcome here, since another page may still link to them. The report gives them one.
        """
        is_skipping = links.generated and self.policy.config.skips_cms_urls
        return links.without_generated_targets() if is_skipping else links

    def _restore_outcomes(self, outcomes: dict[str, Outcome]) -> None:
        for url, outcome in outcomes.items():
            if self._is_still_valid(url, outcome):
                self.runner.done[url] = outcome
                self.counts[outcome.verdict] += 1
        self._resumed_count = len(self.runner.done)

    def _restore_traps(self, outcomes: dict[str, Outcome]) -> None:
        """Give the trap detector what it knew when the run stopped, so that a trap does not start afresh."""
        details = {outcome.detail for outcome in outcomes.values() if outcome.reason == Reason.SESSION_ID}
        for slot in set(" ".join(details).split()):
            self._add_session_slot(slot)
        for url, outcome in self.runner.done.items():
            if outcome.method and self._scope.is_onsite(url):
                self._trap_detector.restore(url)

    def _is_still_valid(self, url: str, outcome: Outcome) -> bool:
        """Return True if a resumed run can keep a stored outcome instead of checking the URL again."""
        if outcome.verdict in (Verdict.IGNORED, Verdict.PENDING) or outcome.reason in PINNED_REASONS:
            return bool(outcome.method)
        if outcome.reason == Reason.NETWORK_DOWN or self._is_rate_limited_onsite(url, outcome):
            return False
        if outcome.method == "HEAD" and self.policy.read_mode(url) is ReadMode.DOCUMENT:
            return False  # The setting `documents` has been turned on since.
        # The login may have been renewed since.
        return not (
            self.policy.config.logged_in
            and outcome.reason in ACCESS_DENIED_REASONS
            and self._scope.is_onsite(url)
        )

    def _is_good_page(self, url: str) -> bool:
        outcome = self.runner.done.get(url)
        return bool(outcome and _is_plain_success(outcome))

    def notes(self) -> list[str]:
        notes: list[str] = [CodedText("robots-unreadable", url=url) for url in self._unreadable_robots]
        if login_prompts := self._outage_detector.login_prompts:
            notes.append(CodedText("login-prompts", count=login_prompts))
        return notes

    def check(self, url: str, source: Referrer, hops: int) -> Steps[Outcome]:
        result = yield from self._check_once(url, hops)
        if self.policy.config.retries and self._may_recover(url, result.outcome):
            result = yield from self._check_again_later(url, hops, result)
        return (yield from self._finish_check(url, result, source))

    def _finish_check(self, url: str, result: CheckResult, source: Referrer) -> Steps[Outcome]:
        outcome = result.outcome
        endless_links: Set[str] = frozenset()
        if _is_plain_success(outcome) and result.document and self._scope.is_onsite(result.document_url):
            endless_links = yield from self._look_for_traps(result.document_url, result.document)
        if not self.halted:
            self._process_result(url, result, source, endless_links)
        return outcome

    def _look_for_traps(self, url: str, document: Document) -> Steps[Set[str]]:
        """Learn session ids from an onsite page, and return its links that only lead to repeats of it."""
        if slot := (yield from self._trap_detector.session_ids.find_new_slot(url, document)):
            self._add_session_slot(slot)
            self._skip_queued_session_copies()
        if document.kind != "html" or not self._scope.includes(url):
            return frozenset()
        if document.links.generated:
            document = replace(document, links=self._links_to_follow(document.links))
        return (yield from self._repeat_detector.find_endless_links(url, document))

    def _filter_unseen(self, targets: Targets) -> Targets:
        return [target for target in targets if not self.runner.has_seen(target[0])]

    def _check_once(self, url: str, hops: int) -> Steps[CheckResult]:
        result = yield from check_link(url, self.policy, hops)
        if not _is_plain_success(result.outcome):
            yield from self._halt_on_outage(url, result.outcome)
        return result

    def _may_recover(self, url: str, outcome: Outcome) -> bool:
        """Return True if the outcome is a transient failure of the site itself."""
        return (
            is_transient(outcome.reason)
            and self._scope.is_onsite(outcome.final_url or url)
            and not self.halted
        )

    def _check_again_later(self, url: str, hops: int, result: CheckResult) -> Steps[CheckResult]:
        """Check a failed URL again when the rest of the site is crawled, and the site is known to be up.

        Nothing is recorded until then, so a run that stops first leaves the URL to `resume`.
        """
        for _ in range(_MAX_LATE_CHECKS):
            yield AwaitIdle()
            if failure := (yield from self._outage_detector.check_site()):
                self._fail_with_outage(failure, url, result.outcome)
                break
            outages = self._outage_detector.outages
            self._outage_detector.forget_failure(url)
            result = yield from self._check_once(url, hops)
            if outages == self._outage_detector.outages or not self._may_recover(url, result.outcome):
                break
        return result

    def _add_session_slot(self, slot: str) -> None:
        self._trap_detector.session_ids.slots.add(slot)

    def _skip_queued_session_copies(self) -> None:
        """Take the URLs out of the queue that were added before their session ids were recognised."""
        for url in list(self.runner.queued):
            if self._scope.is_onsite(url) and self._trap_detector.is_session_copy(url):
                del self.runner.queued[url]
                self._record_trap(url, Reason.SESSION_ID)

    def _record_trap(self, url: str, reason: Reason) -> None:
        """Record that a URL is skipped as part of a trap.

        It is not marked as done: a shorter path, or a link from an index, may still lead to it.
        """
        # A resumed run reads the learned slots back from the detail.
        slots = self._trap_detector.session_ids.slots_in(url) if reason == Reason.SESSION_ID else set()
        self.record(url, Outcome(reason, detail=" ".join(sorted(slots))))

    def finish(self) -> None:
        if self.failure or self._is_finished:
            return
        self._is_finished = True
        done, resumed = self.runner.done, self._resumed_count
        self._fail_if_network_is_down(dict(islice(done.items(), resumed, None)) if resumed else done)
        self._fail_if_mostly_rate_limited()
        if self._outage_detector.was_never_logged_in and not (self.failure or self.pending):
            url, outcome = next(
                (url, outcome)
                for url, outcome in self.runner.done.items()
                if outcome.reason == Reason.LOGIN_REQUIRED and self._scope.is_onsite(url)
            )
            self._fail(RunFailure.SESSION_ENDED, url, outcome)

    def _is_rate_limited_onsite(self, url: str, outcome: Outcome) -> bool:
        return outcome.reason == Reason.RATE_LIMITED and self._scope.is_onsite(outcome.final_url or url)

    def _fail_if_mostly_rate_limited(self) -> None:
        """Fail the run if the site's rate limit left at least as many pages unread as were read."""
        limited = [
            (url, outcome)
            for url, outcome in self.runner.done.items()
            if self._is_rate_limited_onsite(url, outcome) and self.policy.is_page(url)
        ]
        if len(limited) >= max(_MIN_RATE_LIMITED_PAGES, self._outage_detector.good_pages):
            self._fail(RunFailure.SITE_RATE_LIMITED, *limited[0])

    def _halt_on_outage(self, url: str, outcome: Outcome) -> Steps[None]:
        """Halt the crawl if the outcome of a URL turns out to be part of a site-wide failure."""
        final_url = outcome.final_url or url
        onsite = self._scope.is_onsite(url if outcome.reason == Reason.LOGIN_REQUIRED else final_url)
        if not onsite or self.halted:
            return
        get_server_state = self.runner.rate_limiter.get_server_state
        has_responded = self._scope.is_onsite(final_url) and get_server_state(final_url).has_responded
        if outcome.reason == Reason.RATE_LIMITED and get_server_state(final_url).give_up_result:
            self._fail_with_outage(RunFailure.SITE_RATE_LIMITED, url, outcome)
        elif failure := (yield from self._outage_detector.diagnose(url, outcome, has_responded)):
            self._fail_with_outage(failure, url, outcome)

    def _fail_with_outage(self, failure: RunFailure, url: str, outcome: Outcome) -> None:
        if self.failure is None:
            self._fail(failure, url, outcome)
            self.mark_recent_failures_unchecked()

    def mark_recent_failures_unchecked(self) -> None:
        """Record the latest failed pages as not checked, since an outage of the site may have caused them."""
        for url in self._outage_detector.recent_failures:
            self.record(url, Outcome(Reason.NOT_CHECKED))

    def _check_start(self, url: str) -> Steps[Outcome]:
        result = yield from check_start_url(url, self.policy)
        outcome = result.outcome
        if failure := self._start_page_failure(result):
            self.record(url, outcome)
            self._fail(failure, url, outcome)
        else:
            self._process_result(url, result, Referrer())
            self._open_origin(urls.get_origin(result.document_url))
        return outcome

    def _start_page_failure(self, result: CheckResult) -> RunFailure | None:
        """Return why the site cannot be crawled from this start page, or None if it can."""
        outcome = result.outcome
        left_site = outcome.final_url is not None and not self._scope.is_onsite(outcome.final_url)
        if left_site and outcome.reason != Reason.LOGIN_REQUIRED:
            return RunFailure.LEFT_DOMAINS
        if outcome.reason == Reason.BOT_PROTECTION:
            return RunFailure.SITE_BOT_PROTECTED
        if self.policy.config.logged_in and (outcome.reason == Reason.LOGIN_REQUIRED or outcome.asks_login):
            return RunFailure.SESSION_ENDED
        final_url = outcome.final_url or self.policy.config.start_url
        if not _was_read(outcome) or self.policy.pin_reason(final_url):
            return RunFailure.START_PAGE
        document = result.document
        if (
            not document
            or document.kind == "unread-document"
            or (document.kind == "sitemap" and not document.links)
        ):
            return RunFailure.NOT_A_PAGE
        return None

    def _process_result(
        self, url: str, result: CheckResult, source: Referrer, endless_links: Set[str] = frozenset()
    ) -> None:
        """Record the outcome of a check, and process the document that it downloaded, if any."""
        outcome, page_url = result.outcome, result.document_url
        self.record(url, outcome)
        if result.document is None:
            return
        onsite = self._scope.is_onsite(page_url)
        if onsite and self.runner.try_claim(page_url):
            reason = Reason.OK if outcome.verdict is Verdict.OK else outcome.reason
            self.set_outcome(page_url, Outcome(reason, outcome.status, "GET", asks_login=outcome.asks_login))
        if onsite and result.document.kind == "html" and not outcome.asks_login:
            self._outage_detector.record_good_page(page_url)
        followed = self._follows(page_url, result.document)
        if followed and result.is_ordinary and result.document.fingerprint:
            self._results.lastmods += self._sitemap_dates.add_page(page_url, result.document.fingerprint)
        self._process_page(
            page_url, result.document, source, followed, result.validators, endless_links, outcome.recalled
        )

    def _follows(self, url: str, document: Document) -> bool:
        """Return True if the links of this document are checked."""
        # An onsite style sheet or PDF is followed even if `include` does not match it, since included pages
        # use it. A sitemap is always followed, because its entries are filtered one by one.
        kind = document.kind
        return kind == "sitemap" or (
            self._scope.is_onsite(url)
            and (kind in ("css", "svg", "document") or (kind == "html" and self._scope.includes(url)))
        )

    def _process_page(
        self,
        url: str,
        document: Document,
        parent: Referrer,
        followed: bool,
        validators: CacheValidators | None = None,
        endless_links: Set[str] = frozenset(),
        recalled: bool = False,
    ) -> None:
        """Add a page to the results and, if it is `followed`, schedule its links except `endless_links`."""
        if document.kind == "sitemap":
            entries = [link for link in document.links if self._wants_sitemap_entry(link, url)]
            document = replace(document, links=PackedLinks.from_links(entries))
            self._results.lastmods += self._sitemap_dates.add_sitemap(document.lastmods)
        source = parent.for_child_page(url, document)
        self._results.pages.append(CrawledPage(url, document, source.depth, followed, validators, recalled))
        self.policy.save_summary(url, document)
        if not followed:
            return
        targets = self._links_to_follow(document.links).targets
        if endless_links:
            targets = [target for target in targets if target[0] not in endless_links]
            for link, _ in self._filter_unseen((link, "") for link in endless_links):
                self._record_trap(link, Reason.REPEATING_PAGES)
        self._schedule_links(targets, source)

    def _wants_sitemap_entry(self, link: Link, sitemap_url: str) -> bool:
        if self._scope.is_onsite(link.url):
            return link.kind == "sitemap" or self._scope.includes(link.url)
        # A sitemap on another server may also list the pages of other sites.
        return link.kind == "sitemap" or self._scope.is_onsite(sitemap_url)

    def _schedule_links(self, targets: Iterable[tuple[str, str]], source: Referrer) -> None:
        # This loop runs for every link, so `runner.has_seen` is inlined.
        done, queued, running = self.runner.done, self.runner.queued, self.runner.running
        for url, kind in targets:
            if not (url in queued or url in done or url in running or url == THIS_PAGE):
                self._schedule_link(url, kind, source)

    def _schedule_link(self, url: str, kind: str, source: Referrer) -> None:
        """Queue a new link, record why it is skipped, or hold it until its robots.txt has been read."""
        reason = self.policy.skip_reason(url)
        if kind == "sitemap":
            self.policy.sitemaps.add(url)
        if reason is None and self._scope.is_onsite(url):
            origin = urls.get_origin(url)
            self._open_origin(origin)
            if origin not in self.policy.robots:
                self._awaiting_robots.setdefault(origin, []).append((url, kind, source))
                return
            if kind in NAVIGATION_LINK_KINDS and self.policy.is_page(url):
                reason = self._trap_detector.detect(url, source)
            elif self._trap_detector.is_session_copy(url):
                reason = Reason.SESSION_ID
        if reason is None:
            self._enqueue(url, source)
        elif reason in TRAP_REASONS:
            self._record_trap(url, reason)
        else:
            self.set_outcome(url, Outcome(reason))

    def _open_origin(self, origin: str) -> None:
        """Start reading the robots.txt of an onsite origin, the first time that the origin is seen."""
        if origin not in self._origins_opened:
            self._origins_opened.add(origin)
            self.runner.spawn(self._read_robots(origin))

    def _read_robots(self, origin: str) -> Steps[None]:
        """Load an origin's robots.txt, then schedule its sitemaps and the links that waited for it."""
        robots: RobotsFile = yield make_robots_step(origin, self.policy)
        if robots.unreadable and self.runner.rate_limiter.get_server_state(robots.url).has_responded:
            self._unreadable_robots.append(robots.url)
        if robots.sitemaps:
            links = PackedLinks.from_links(Link(url, kind="sitemap") for url in robots.sitemaps)
            self._process_page(robots.url, Document("sitemap", links), Referrer(), followed=True)
        for url, kind, source in self._awaiting_robots.pop(origin, []):
            self._schedule_links([(url, kind)], source)


def _is_plain_success(outcome: Outcome) -> bool:
    return outcome.verdict is Verdict.OK and not outcome.asks_login


def _was_read(outcome: Outcome) -> bool:
    return outcome.verdict is Verdict.OK or outcome.reason == Reason.RENDER_FAILED
