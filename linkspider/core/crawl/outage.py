"""Distinguishes the failure of one page from an outage of the whole site.

Without this, a site that goes down, blocks the crawler or ends its login session would make every remaining
link look broken.
"""

from collections import deque

from linkspider.core import urls
from linkspider.core.checks.logins import is_login_page, starts_login_flow
from linkspider.core.checks.outcome import CONNECT_ERRORS, Outcome, Reason, Verdict, is_transient
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.redirects import follow_redirects, make_policy_hook
from linkspider.core.checks.steps import ReadMode, Steps
from linkspider.core.crawl.finish_reasons import RunFailure

ACCESS_DENIED_REASONS = (Reason.LOGIN_REQUIRED, Reason.FORBIDDEN)
_MAX_CONSECUTIVE_FAILURES = 5
_MAX_RECENT_FAILURES = 100  # after an outage, a resumed run checks up to this many failed URLs again
_MIN_LOGIN_PROMPTS = 3


class OutageDetector:
    """Detects an outage by requesting pages that worked earlier when other pages fail."""

    def __init__(self, policy: CrawlPolicy) -> None:
        self.recent_failures: deque[str] = deque(maxlen=_MAX_RECENT_FAILURES)
        self.login_prompts = 0
        self.good_pages = 0
        self._policy = policy
        self._consecutive_failures = 0
        # The start page may be public, so it alone cannot show that a session has ended.
        self._recent_good_pages: deque[str] = deque(maxlen=2)
        self._last_in_folder: dict[str, str] = {}

    def record_good_page(self, url: str) -> None:
        self.good_pages += 1
        self._recent_good_pages.append(url)
        self._consecutive_failures = 0
        if self._policy.config.logged_in:
            self._last_in_folder[_parent_path(url)] = url

    @property
    def was_never_logged_in(self) -> bool:
        """True if so many pages asked for a login that the configured login cannot have worked.

        If all the good pages are public, requesting them again reveals nothing, and only this count does.
        """
        return self.login_prompts >= max(_MIN_LOGIN_PROMPTS, self.good_pages / 2)

    def diagnose(self, url: str, outcome: Outcome, server_has_responded: bool) -> Steps[RunFailure | None]:
        """Return the site-wide failure that explains an onsite URL's outcome, or None if there is none."""
        start_url = self._policy.scope.start_urls[-1]
        if outcome.reason in CONNECT_ERRORS and server_has_responded:
            return RunFailure.SITE_DOWN
        if outcome.reason == Reason.BOT_PROTECTION:
            refetched = yield from self._refetch(start_url)
            return RunFailure.SITE_BOT_PROTECTED if refetched.reason == Reason.BOT_PROTECTION else None
        if self._policy.config.logged_in and (
            outcome.reason in ACCESS_DENIED_REASONS or _is_unexpected_login(outcome)
        ):
            return (yield from self._check_session(url, outcome))
        if outcome.reason in ACCESS_DENIED_REASONS or is_transient(outcome.reason):
            self.recent_failures.append(url)
            self._consecutive_failures += 1
            if self._consecutive_failures >= _MAX_CONSECUTIVE_FAILURES:
                return (yield from self._check_site(start_url))
        return None

    def _check_site(self, start_url: str) -> Steps[RunFailure | None]:
        """Request the start page again, and return a failure if it is now denied or down too."""
        self._consecutive_failures = 0
        reason = (yield from self._refetch(start_url)).reason
        if reason in ACCESS_DENIED_REASONS:
            return RunFailure.SITE_REFUSES
        if is_transient(reason):
            return RunFailure.SITE_DOWN
        return None

    def _check_session(self, url: str, outcome: Outcome) -> Steps[RunFailure | None]:
        """Return SESSION_ENDED if a page that worked earlier is now denied, or redirects like `url`."""
        start_url = self._policy.scope.start_urls[-1]
        neighbour = self._last_in_folder.get(_parent_path(url), start_url)
        for good_page in dict.fromkeys((start_url, neighbour, *self._recent_good_pages)):
            refetched = yield from self._refetch(good_page)
            if refetched.reason in ACCESS_DENIED_REASONS or _redirects_to_same_page(refetched, outcome):
                return RunFailure.SESSION_ENDED
        if outcome.reason == Reason.LOGIN_REQUIRED:
            self.login_prompts += 1
        return None

    def _refetch(self, url: str) -> Steps[Outcome]:
        """Request a page again and return its outcome. A login page counts as LOGIN_REQUIRED."""
        chain = yield from follow_redirects(
            url, self._policy, make_policy_hook(self._policy), read=ReadMode.PAGE
        )
        outcome = chain.outcome(self._policy.config.max_redirects)
        final_url, page_text = chain.hops[-1], chain.response.page_text
        shows_login = outcome.verdict is Verdict.OK and page_text and is_login_page(final_url, page_text)
        if shows_login or (final_url != url and urls.is_web_url(final_url) and starts_login_flow(final_url)):
            return outcome._replace(reason=Reason.LOGIN_REQUIRED)
        return outcome


def _is_unexpected_login(outcome: Outcome) -> bool:
    """Return True if the outcome may mean that the login session has ended.

    Some sites then show the login form in place of the page, and others redirect to the home page.
    """
    return outcome.asks_login or (outcome.reason == Reason.SOFT_404 and outcome.final_url is not None)


def _redirects_to_same_page(outcome: Outcome, other: Outcome) -> bool:
    if outcome.final_url is None:
        return False
    return _final_url_without_query(outcome) == _final_url_without_query(other)


def _final_url_without_query(outcome: Outcome) -> str:
    return (outcome.final_url or "").partition("?")[0]


def _parent_path(url: str) -> str:
    return url.partition("?")[0].rstrip("/").rpartition("/")[0]
