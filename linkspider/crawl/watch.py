"""Tells a fault of one page from the loss of the whole site, which would make every link look bad."""

from collections import deque

from linkspider import urls
from linkspider.crawl.ending import Failure
from linkspider.judge.logins import is_login_page, starts_a_login
from linkspider.judge.outcome import CANNOT_CONNECT, Outcome, Reason, Verdict, may_pass
from linkspider.judge.policy import Policy
from linkspider.judge.redirects import follow, within_policy
from linkspider.judge.steps import Read, Steps

REFUSALS = (Reason.LOGIN_REQUIRED, Reason.FORBIDDEN)
_FAILURES_THAT_RAISE_DOUBT = 5
_FAILURES_IN_DOUBT = 100  # when the site is lost, these many are checked again on resuming
_REFUSALS_THAT_SHOW_NO_SESSION = 3


class Watch:
    """When pages fail, asks again for pages that were fine before: the witnesses."""

    def __init__(self, policy: Policy) -> None:
        self.last_failures: deque[str] = deque(maxlen=_FAILURES_IN_DOUBT)
        self.asked_for_login = 0
        self._policy = policy
        self.good_pages = self._failures_in_a_row = 0
        # The start page may be public, so it alone cannot show that a session has ended.
        self._recent: deque[str] = deque(maxlen=2)
        self._last_in_folder: dict[str, str] = {}

    def saw_good_page(self, url: str) -> None:
        self.good_pages += 1
        self._recent.append(url)
        self._failures_in_a_row = 0
        if self._policy.config.logged_in:
            self._last_in_folder[_folder_of(url)] = url

    @property
    def never_had_a_session(self) -> bool:
        """Where the witnesses are all public, only the number of pages that want a login can show it."""
        return self.asked_for_login >= max(_REFUSALS_THAT_SHOW_NO_SESSION, self.good_pages / 2)

    def failure_behind(self, url: str, outcome: Outcome, server_has_answered: bool) -> Steps[Failure | None]:
        """For the outcome of an onsite URL."""
        start = self._policy.scope.start_urls[-1]
        if outcome.reason in CANNOT_CONNECT and server_has_answered:
            return Failure.SITE_DOWN
        if outcome.reason == Reason.BOT_WALL:
            return Failure.SITE_WALLED if (yield from self._ask(start)).reason == Reason.BOT_WALL else None
        if self._policy.config.logged_in and (outcome.reason in REFUSALS or _is_unasked_login(outcome)):
            return (yield from self._check_session(url, outcome))
        if outcome.reason in REFUSALS or may_pass(outcome.reason):
            self.last_failures.append(url)
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= _FAILURES_THAT_RAISE_DOUBT:
                return (yield from self._check_site(start))
        return None

    def _check_site(self, start: str) -> Steps[Failure | None]:
        self._failures_in_a_row = 0
        reason = (yield from self._ask(start)).reason
        return Failure.SITE_REFUSES if reason in REFUSALS else Failure.SITE_DOWN if may_pass(reason) else None

    def _check_session(self, url: str, outcome: Outcome) -> Steps[Failure | None]:
        start = self._policy.scope.start_urls[-1]
        neighbour = self._last_in_folder.get(_folder_of(url), start)
        for witness in dict.fromkeys((start, neighbour, *self._recent)):
            again = yield from self._ask(witness)
            shares_fate = again.final_url is not None and _place(again) == _place(outcome)
            if again.reason in REFUSALS or shares_fate:
                return Failure.SESSION_ENDED
        self.asked_for_login += outcome.reason == Reason.LOGIN_REQUIRED
        return None

    def _ask(self, url: str) -> Steps[Outcome]:
        trail = yield from follow(url, self._policy, within_policy(self._policy), read=Read.PAGE)
        outcome = trail.outcome(self._policy.config.max_redirects)
        end, gist = trail.hops[-1], trail.answer.gist
        shows_login = outcome.verdict is Verdict.OK and gist and is_login_page(end, gist)
        if shows_login or (end != url and urls.is_web_url(end) and starts_a_login(end)):
            return outcome._replace(reason=Reason.LOGIN_REQUIRED)
        return outcome


def _is_unasked_login(outcome: Outcome) -> bool:
    """Some sites show the login form in place of the page, and others send everyone to the front page."""
    return outcome.asks_login or (outcome.reason == Reason.SOFT_404 and outcome.final_url is not None)


def _place(outcome: Outcome) -> str:
    return (outcome.final_url or "").partition("?")[0]


def _folder_of(url: str) -> str:
    return url.partition("?")[0].rstrip("/").rpartition("/")[0]
