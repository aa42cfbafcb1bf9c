"""Tells a fault of one page from the loss of the whole site, which would make every link look bad."""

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
_MAX_RECENT_FAILURES = 100  # when the site is lost, these many are checked again on resuming
_MIN_LOGIN_PROMPTS = 3


class OutageDetector:
    """When pages fail, asks again for pages that were fine before: the witnesses."""

    def __init__(self, policy: CrawlPolicy) -> None:
        self.recent_failures: deque[str] = deque(maxlen=_MAX_RECENT_FAILURES)
        self.login_prompts = 0
        self._policy = policy
        self.good_pages = self._consecutive_failures = 0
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
        """Where the witnesses are all public, only the number of pages that want a login can show it."""
        return self.login_prompts >= max(_MIN_LOGIN_PROMPTS, self.good_pages / 2)

    def diagnose(self, url: str, outcome: Outcome, server_has_answered: bool) -> Steps[RunFailure | None]:
        """For the outcome of an onsite URL."""
        start = self._policy.scope.start_urls[-1]
        if outcome.reason in CONNECT_ERRORS and server_has_answered:
            return RunFailure.SITE_DOWN
        if outcome.reason == Reason.BOT_WALL:
            return (
                RunFailure.SITE_WALLED
                if (yield from self._refetch(start)).reason == Reason.BOT_WALL
                else None
            )
        if self._policy.config.logged_in and (
            outcome.reason in ACCESS_DENIED_REASONS or _is_unexpected_login(outcome)
        ):
            return (yield from self._check_session(url, outcome))
        if outcome.reason in ACCESS_DENIED_REASONS or is_transient(outcome.reason):
            self.recent_failures.append(url)
            self._consecutive_failures += 1
            if self._consecutive_failures >= _MAX_CONSECUTIVE_FAILURES:
                return (yield from self._check_site(start))
        return None

    def _check_site(self, start: str) -> Steps[RunFailure | None]:
        self._consecutive_failures = 0
        reason = (yield from self._refetch(start)).reason
        return (
            RunFailure.SITE_REFUSES
            if reason in ACCESS_DENIED_REASONS
            else RunFailure.SITE_DOWN
            if is_transient(reason)
            else None
        )

    def _check_session(self, url: str, outcome: Outcome) -> Steps[RunFailure | None]:
        start = self._policy.scope.start_urls[-1]
        neighbour = self._last_in_folder.get(_parent_path(url), start)
        for witness in dict.fromkeys((start, neighbour, *self._recent_good_pages)):
            again = yield from self._refetch(witness)
            shares_fate = again.final_url is not None and _final_url_without_query(
                again
            ) == _final_url_without_query(outcome)
            if again.reason in ACCESS_DENIED_REASONS or shares_fate:
                return RunFailure.SESSION_ENDED
        self.login_prompts += outcome.reason == Reason.LOGIN_REQUIRED
        return None

    def _refetch(self, url: str) -> Steps[Outcome]:
        trail = yield from follow_redirects(
            url, self._policy, make_policy_hook(self._policy), read=ReadMode.PAGE
        )
        outcome = trail.outcome(self._policy.config.max_redirects)
        end, gist = trail.hops[-1], trail.response.page_text
        shows_login = outcome.verdict is Verdict.OK and gist and is_login_page(end, gist)
        if shows_login or (end != url and urls.is_web_url(end) and starts_login_flow(end)):
            return outcome._replace(reason=Reason.LOGIN_REQUIRED)
        return outcome


def _is_unexpected_login(outcome: Outcome) -> bool:
    """Some sites show the login form in place of the page, and others send everyone to the front page."""
    return outcome.asks_login or (outcome.reason == Reason.SOFT_404 and outcome.final_url is not None)


def _final_url_without_query(outcome: Outcome) -> str:
    return (outcome.final_url or "").partition("?")[0]


def _parent_path(url: str) -> str:
    return url.partition("?")[0].rstrip("/").rpartition("/")[0]
