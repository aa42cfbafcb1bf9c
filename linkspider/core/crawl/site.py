"""The crawl of a site: from the start page outwards, within its scope."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice

from linkspider.core import urls
from linkspider.core.checks.conditional import CacheValidators
from linkspider.core.checks.link_check import CheckResult, check_link, check_start_url
from linkspider.core.checks.outcome import PINNED_REASONS, TRAP_REASONS, Outcome, Reason, Verdict
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.robots import RobotsFile, load_robots
from linkspider.core.checks.steps import Steps
from linkspider.core.checks.traps import Referrer, TrapDetector
from linkspider.core.crawl.finish_reasons import RunFailure
from linkspider.core.crawl.history_aware import HistoryAwareCrawl, HistoryLookup
from linkspider.core.crawl.outage import ACCESS_DENIED_REASONS, OutageDetector
from linkspider.core.crawl.results import CrawledPage
from linkspider.core.extract.document import THIS_PAGE, Document, Link, PackedLinks
from linkspider.core.text import pluralize

_NAVIGATION_LINK_KINDS = frozenset({"link", "image-link", "listed", "frame", "refresh", "relation"})


class SiteCrawl(HistoryAwareCrawl):
    def __init__(self, policy: CrawlPolicy, clock: Callable[[], float], memory: HistoryLookup) -> None:
        super().__init__(policy, clock, memory)
        self._is_finished = False
        self._resumed_count = (
            0  # URLs that were done in an earlier sitting, which come first in `runner.done`
        )
        self._unreadable_robots: list[str] = []
        self._scope = policy.scope
        self._trap_detector = TrapDetector(policy.config, datetime.fromtimestamp(policy.now(), UTC).year)
        self._outage_detector = OutageDetector(policy)
        self._awaiting_robots: dict[str, list[tuple[str, str, Referrer]]] = {}
        self._origins_opened: set[str] = set()

    def start(self) -> None:
        url = self.policy.config.start_url
        self.runner.spawn(self._check_start(url), url)
        self.runner.run()

    def resume(self, outcomes: dict[str, Outcome], pages: Iterable[tuple[Referrer, PackedLinks]]) -> None:
        """Goes on from what an earlier run stored. What it ignored is decided afresh."""
        start_url = self.policy.config.start_url
        start = outcomes.get(start_url)
        if start is None or not _was_read(start):
            self.start()
            return
        self._scope.set_final_start_url(start.final_url or start_url)
        self._restore_outcomes(outcomes)
        self._open_origin(urls.get_origin(self._scope.start_urls[-1]))
        for source, links in pages:
            if self._is_good_page(source.url):
                self._outage_detector.record_good_page(source.url)
            self._schedule_links(links.targets, source)
        self.runner.run()

    def _restore_outcomes(self, outcomes: dict[str, Outcome]) -> None:
        for url, outcome in outcomes.items():
            if self._is_still_valid(url, outcome):
                self.runner.done[url] = outcome
                self.counts[outcome.verdict] += 1
        self._resumed_count = len(self.runner.done)

    def _is_still_valid(self, url: str, outcome: Outcome) -> bool:
        if outcome.verdict in (Verdict.IGNORED, Verdict.PENDING) or outcome.reason in PINNED_REASONS:
            return bool(outcome.method)
        if outcome.reason == Reason.NETWORK_DOWN:
            return False
        # The login may have been renewed since.
        return not (
            self.policy.config.logged_in
            and outcome.reason in ACCESS_DENIED_REASONS
            and self._scope.is_onsite(url)
        )

    def _is_good_page(self, url: str) -> bool:
        outcome = self.runner.done.get(url)
        return bool(outcome and outcome.verdict is Verdict.OK and not outcome.asks_login)

    def notes(self) -> list[str]:
        notes = [f"{url} could not be read, so it barred nothing." for url in self._unreadable_robots]
        if asked := self._outage_detector.login_prompts:
            notes.append(
                f"{pluralize(asked, 'page')} asked for a login though one was given; has it expired?"
            )
        return notes

    def check(self, url: str, source: Referrer, hops: int) -> Steps[Outcome]:
        result = yield from check_link(url, self.policy, hops)
        outcome = result.outcome
        if outcome.verdict is not Verdict.OK or outcome.asks_login:
            yield from self._halt_on_outage(url, outcome)
        if not self.halted:
            self._process_result(url, result, source)
        return outcome

    def finish(self) -> None:
        if self.failure or self._is_finished:
            return
        self._is_finished = True
        self._fail_if_network_is_down(dict(islice(self.runner.done.items(), self._resumed_count, None)))
        if self._outage_detector.was_never_logged_in and not (self.failure or self.pending):
            refused = (each for each in self.runner.done.items() if each[1].reason == Reason.LOGIN_REQUIRED)
            self._fail(
                RunFailure.SESSION_ENDED, *next(each for each in refused if self._scope.is_onsite(each[0]))
            )

    def _halt_on_outage(self, url: str, outcome: Outcome) -> Steps[None]:
        end = outcome.final_url or url
        at_site = self._scope.is_onsite(url if outcome.reason == Reason.LOGIN_REQUIRED else end)
        if at_site and not self.halted:
            answered = (
                self._scope.is_onsite(end) and self.runner.rate_limiter.get_server_state(end).has_responded
            )
            if failure := (yield from self._outage_detector.diagnose(url, outcome, answered)):
                self._fail(failure, url, outcome)
                self.reset_recent_failures()

    def reset_recent_failures(self) -> None:
        """The site is lost, and they may have been the first signs of that."""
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
        outcome = result.outcome
        left = outcome.final_url is not None and not self._scope.is_onsite(outcome.final_url)
        if left and outcome.reason != Reason.LOGIN_REQUIRED:
            return RunFailure.LEFT_DOMAINS
        if outcome.reason == Reason.BOT_WALL:
            return RunFailure.SITE_WALLED
        if self.policy.config.logged_in and (outcome.reason == Reason.LOGIN_REQUIRED or outcome.asks_login):
            return RunFailure.SESSION_ENDED
        if not _was_read(outcome) or self.policy.pin_reason(
            outcome.final_url or self.policy.config.start_url
        ):
            return RunFailure.START_PAGE
        document = result.document
        return None if document and (document.kind != "sitemap" or document.links) else RunFailure.NOT_A_PAGE

    def _process_result(self, url: str, result: CheckResult, source: Referrer) -> None:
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
        # A style sheet serves the included pages wherever it lies, and a sitemap's entries are sifted.
        kind = result.document.kind
        followed = kind == "sitemap" or (onsite and (kind == "css" or self._scope.includes(page_url)))
        self._process_page(page_url, result.document, source, followed, result.validators)

    def _process_page(
        self,
        url: str,
        document: Document,
        found_on: Referrer,
        followed: bool,
        validators: CacheValidators | None = None,
    ) -> None:
        if document.kind == "sitemap":
            entries = [link for link in document.links if self._wants_sitemap_entry(link, url)]
            document = replace(document, links=PackedLinks.from_links(entries))
        source = found_on.descend(url, document)
        self._results.pages.append(CrawledPage(url, document, source.depth, followed, validators))
        if followed:
            self._schedule_links(document.links.targets, source)

    def _wants_sitemap_entry(self, link: Link, sitemap_url: str) -> bool:
        if self._scope.is_onsite(link.url):
            return link.kind == "sitemap" or self._scope.includes(link.url)
        # A sitemap on another server may serve other sites too.
        return link.kind == "sitemap" or self._scope.is_onsite(sitemap_url)

    def _schedule_links(self, targets: Iterable[tuple[str, str]], source: Referrer) -> None:
        done, queued, running = self.runner.done, self.runner.queued, self.runner.running
        for url, kind in targets:
            if not (url in queued or url in done or url in running or url == THIS_PAGE):
                self._schedule_link(url, kind, source)

    def _schedule_link(self, url: str, kind: str, source: Referrer) -> None:
        reason = self.policy.skip_reason(url)
        if kind == "sitemap":
            self.policy.sitemaps.add(url)
        if reason is None and self._scope.is_onsite(url):
            origin = urls.get_origin(url)
            self._open_origin(origin)
            if origin not in self.policy.robots:
                self._awaiting_robots.setdefault(origin, []).append((url, kind, source))
                return
            if kind in _NAVIGATION_LINK_KINDS and self.policy.is_page(url):
                reason = self._trap_detector.detect(url, source)
        if reason is None:
            self._enqueue(url, source)
        elif reason in TRAP_REASONS:
            # Not settled: a shorter way, or a link from an index, may yet lead to it.
            self.record(url, Outcome(reason))
        else:
            self.set_outcome(url, Outcome(reason))

    def _open_origin(self, origin: str) -> None:
        if origin not in self._origins_opened:
            self._origins_opened.add(origin)
            self.runner.spawn(self._read_robots(origin))

    def _read_robots(self, origin: str) -> Steps[None]:
        robots: RobotsFile = yield load_robots(origin, self.policy)
        if robots.unreadable and self.runner.rate_limiter.get_server_state(robots.url).has_responded:
            self._unreadable_robots.append(robots.url)
        if robots.sitemaps:
            links = PackedLinks.from_links(Link(url, kind="sitemap") for url in robots.sitemaps)
            self._process_page(robots.url, Document("sitemap", links), Referrer(), followed=True)
        for url, kind, source in self._awaiting_robots.pop(origin, []):
            self._schedule_links([(url, kind)], source)


def _was_read(outcome: Outcome) -> bool:
    return outcome.verdict is Verdict.OK or outcome.reason == Reason.RENDER_FAILED
