"""Tells a fault of one page from the loss of the whole site, which would make every link look bad."""

from collections import deque

from linkspider.crawl.ending import Failure
from linkspider.judge import impostors
from linkspider.judge.outcome import CANNOT_CONNECT, Outcome, Reason, Verdict
from linkspider.judge.policy import Policy
from linkspider.judge.redirects import follow, within_policy
from linkspider.judge.steps import Read, Steps

_REFUSALS = (Reason.LOGIN_REQUIRED, Reason.FORBIDDEN)


class Watch:
    """When a page is refused, asks again for pages that were fine before: the witnesses."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        # The start page may be public, so it alone cannot show that a session has ended.
        self._recent: deque[str] = deque(maxlen=2)

    def saw_good_page(self, url: str) -> None:
        self._recent.append(url)

    def failure_behind(self, outcome: Outcome, server_has_answered: bool) -> Steps[Failure | None]:
        """For the outcome of an onsite URL."""
        if outcome.reason in CANNOT_CONNECT and server_has_answered:
            return Failure.SITE_DOWN
        if outcome.reason == Reason.BOT_WALL:
            if (yield from self._ask_again(self._policy.scope.start_urls[-1])) == Reason.BOT_WALL:
                return Failure.SITE_WALLED
        elif self._policy.config.logged_in and (
            outcome.reason in _REFUSALS or self._is_unasked_login(outcome)
        ):
            for witness in dict.fromkeys((self._policy.scope.start_urls[-1], *self._recent)):
                if (yield from self._ask_again(witness)) in _REFUSALS:
                    return Failure.SESSION_ENDED
        return None

    @staticmethod
    def _is_unasked_login(outcome: Outcome) -> bool:
        """Some sites show the login form in place of the page, and others send everyone to the front page."""
        return outcome.asks_login or (outcome.reason == Reason.SOFT_404 and outcome.final_url is not None)

    def _ask_again(self, url: str) -> Steps[str]:
        trail = yield from follow(url, self._policy, within_policy(self._policy), read=Read.PAGE)
        outcome = trail.outcome(self._policy.config.max_redirects)
        gist = trail.answer.gist
        shows_login = outcome.verdict is Verdict.OK and gist and impostors.is_login_page(trail.hops[-1], gist)
        was_sent_away = outcome.final_url is not None and outcome.reason != Reason.BOT_WALL
        return Reason.LOGIN_REQUIRED if shows_login or was_sent_away else outcome.reason
