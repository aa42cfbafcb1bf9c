"""The crawl of a website that requests only what may have changed since earlier runs."""

from collections import deque
from collections.abc import Callable, Set

from linkspider.core.checks.conditional import CachedPage
from linkspider.core.checks.link_check import CheckResult
from linkspider.core.checks.outcome import Outcome, Reason
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.steps import ReadMode
from linkspider.core.checks.traps import Referrer
from linkspider.core.crawl.history_aware import HistoryLookup
from linkspider.core.crawl.runner import InFlightRequest
from linkspider.core.crawl.site import SiteCrawl
from linkspider.core.history.health import HealthState
from linkspider.core.history.lastmods import (
    DISTRUST_PERIOD,
    EarlierRuns,
    WrongLastmod,
    has_changed,
    is_weekly_check_due,
)
from linkspider.i18n.coded_text import CodedText

_PLAIN_PAGE = Outcome(Reason.OK, 200, "GET")
_RECALLED_PAGE = _PLAIN_PAGE._replace(recalled=True)
_GONE_REASONS = ("http-404", "http-410", Reason.SOFT_404, Reason.MOVED)
_URLS_PER_STEP = 100  # between steps, responses are handled and results are stored


class ChangedOnlyCrawl(SiteCrawl):
    """Takes a page from earlier runs if the sitemap gives the same `lastmod` as when it was read.

    The site's URLs wait for its sitemaps. The pages that seem unchanged then wait for those of them whose
    weekly check is due: if one of these has changed or fails, all are requested after all.
    A URL that waits is in `runner.queued`, but in no host's queue.
    """

    def __init__(
        self, policy: CrawlPolicy, clock: Callable[[], float], history: HistoryLookup, earlier: EarlierRuns
    ) -> None:
        super().__init__(policy, clock, history)
        self._clock = clock
        self._earlier = earlier
        wrong = earlier.wrong_lastmod
        self._wrong_lastmod = wrong if wrong and policy.now() - wrong.at < DISTRUST_PERIOD else None
        self._has_check_failed = False  # of a page that `lastmod` calls unchanged
        self._awaited_sitemaps: deque[str] = deque()
        self._undecided: deque[str] = deque()  # the onsite URLs that wait for the sitemaps
        self._awaited_checks: deque[str] = deque()
        self._unchanged: deque[str] = deque()  # the pages that wait for the weekly checks
        self._expected: dict[str, int] = {}  # the fingerprints of the pages that `lastmod` calls unchanged

    @property
    def has_work(self) -> bool:
        return super().has_work or (not self.halted and bool(self._undecided or self._unchanged))

    def next_request(self) -> InFlightRequest | None:
        if step := self._next_step():
            urls, handle = step
            for _ in range(min(len(urls), _URLS_PER_STEP)):
                # A redirect may have started its check meanwhile.
                if (url := urls.popleft()) in self.runner.queued:
                    handle(url, self.runner.queued[url])
                    self.runner.run()
        return super().next_request()

    def next_wake(self) -> float | None:
        return self._clock() if self._next_step() else super().next_wake()

    def notes(self) -> list[str]:
        if self._wrong_lastmod is None:
            return super().notes()
        return [*super().notes(), CodedText("lastmod-wrong", url=self._wrong_lastmod.url)]

    def _enqueue(self, url: str, source: Referrer, even_if_not_due: bool = False) -> None:
        if url in self.policy.sitemaps:
            self._awaited_sitemaps.append(url)
        elif self._scope.is_onsite(url):
            self.runner.queued[url] = source
            self._undecided.append(url)
            return
        super()._enqueue(url, source, even_if_not_due)

    def _next_step(self) -> tuple[deque[str], Callable[[str, Referrer], None]] | None:
        """Return the waiting URLs that can go on now, and the method that handles one of them."""
        if self.halted or not self._have_ended(self._awaited_sitemaps):
            return None
        if self._undecided:
            return self._undecided, self._decide
        if self._unchanged and self._have_ended(self._awaited_checks):
            return self._unchanged, self._reuse_page
        return None

    def _have_ended(self, urls: deque[str]) -> bool:
        """Return True if none of the URLs is being checked, or still will be. Remove those that are over."""
        runner = self.runner
        while urls and not (urls[0] in runner.running or (urls[0] in runner.queued and runner.budget > 0)):
            urls.popleft()
        return not urls

    def _decide(self, url: str, source: Referrer) -> None:
        """Queue a request for an onsite URL, unless earlier runs may answer for it."""
        is_file = self.policy.config.due_only and self.policy.read_mode(url) is ReadMode.NOTHING
        lastmod = self._sitemap_dates.lastmods.get(url)
        last = self._earlier.get_last_check(url) if is_file or lastmod else None
        if last is None or last.outcome.reason != Reason.OK:
            super()._enqueue(url, source)
            return
        is_due = url in self._earlier.broken_urls or is_weekly_check_due(url, last.at, self.policy.now())
        # Another command or site may have found the file broken since.
        if is_file and not is_due and self._history.get_health(url).state is HealthState.ALIVE:
            self.set_outcome(url, last.outcome._replace(recalled=True))
            return
        if last.dated and last.dated.lastmod == lastmod and last.outcome == _PLAIN_PAGE:
            self._expected[url] = last.dated.fingerprint
            if not is_due:
                self._unchanged.append(url)
                return
            self._awaited_checks.append(url)
        super()._enqueue(url, source)

    def _reuse_page(self, url: str, source: Referrer) -> None:
        page = None if self._wrong_lastmod or self._has_check_failed else self._get_expected_page(url)
        if page is None:
            super()._enqueue(url, source)
            return
        del self._expected[url], self._sitemap_dates.lastmods[url]
        result = CheckResult(_RECALLED_PAGE, page.document, url, page.validators)
        self.runner.budget += 1  # `max_links` limits the URLs that are requested
        self.runner.spawn(self._finish_check(url, result, source), url)

    def _get_expected_page(self, url: str) -> CachedPage | None:
        """Return a page as it was stored under its present `lastmod`, or None if that version is gone."""
        page = self._earlier.get_page(url)
        return page if page and page.document.fingerprint == self._expected[url] else None

    def _process_result(
        self, url: str, result: CheckResult, source: Referrer, endless_links: Set[str] = frozenset()
    ) -> None:
        if url in self._expected:
            if self._disproves_lastmod(url, result):
                self._wrong_lastmod = self._results.wrong_lastmod = WrongLastmod(url, self.policy.now())
            # Stored pages would hide an expired login or an outage, and leave a few pages to take the blame.
            self._has_check_failed |= result.outcome != _PLAIN_PAGE
            del self._expected[url]
        super()._process_result(url, result, source, endless_links)

    def _disproves_lastmod(self, url: str, result: CheckResult) -> bool:
        """Return True if a page that should be unchanged has changed. An outage proves nothing."""
        if result.outcome.reason in _GONE_REASONS:
            return True
        new = result.document if result.outcome == _PLAIN_PAGE else None
        if new is None or new.fingerprint == self._expected[url]:
            return False
        old = self._get_expected_page(url)
        return old is not None and has_changed(old.document, new)
