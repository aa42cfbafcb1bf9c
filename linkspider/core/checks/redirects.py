"""Follows a link through its redirects."""

from collections.abc import Callable
from dataclasses import dataclass

from linkspider.core import urls
from linkspider.core.checks.bot_protection import detect_bot_protection
from linkspider.core.checks.outcome import Outcome, Reason, Verdict
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.checks.responses import REDIRECT_STATUSES, classify_failure, fetch_with_retries
from linkspider.core.checks.steps import Fetch, FetchResult, ReadMode, Steps

BROWSER_REDIRECT_LIMIT = 20
_PERMANENT_STATUSES = frozenset({301, 308})
_MAX_VISITS_PER_URL = 3  # cookies are kept, so coming back to a URL can be part of the way

# Given the next URL and the number of hops so far: how the link ends, or None to request it.
RedirectHook = Callable[[str, int], Steps[Outcome | None]]


@dataclass(slots=True)
class RedirectChain:
    """The way from a link to its end."""

    hops: list[str]
    method: str
    response: FetchResult  # the last one
    early_outcome: Outcome | None = None  # set if the last hop was not requested
    permanent: bool = True
    fragment: str = ""  # the last that a redirect named, with its "#"

    def outcome(self, max_redirects: int) -> Outcome:
        reason, detail = classify_failure(self.response) or (Reason.OK, "")
        end = self.early_outcome or Outcome(reason, self.response.status, self.method, detail=detail)
        final_url = end.final_url or self.hops[-1]
        redirects = len(self.hops) - 1 + end.redirects
        if redirects > max_redirects and end.reason != Reason.REDIRECT_LOOP:
            return _too_many_redirects(max_redirects, self)
        if final_url == self.hops[0]:
            return end._replace(reason=Reason.OK if end.verdict is Verdict.OK else end.reason, final_url=None)
        if end.verdict is Verdict.OK:
            permanent = self.permanent and end.reason != Reason.REDIRECTED
            end = end._replace(reason=Reason.MOVED if permanent else Reason.REDIRECTED)
        return end._replace(
            status=end.status or (self.response.status if end.method is None else None),
            method=end.method or self.method,
            final_url=final_url,
            redirects=redirects,
            keeps_fragment=not self.fragment and end.keeps_fragment,
        )


def _too_many_redirects(limit: int, trail: RedirectChain) -> Outcome:
    reason = Reason.TOO_MANY_REDIRECTS if limit >= BROWSER_REDIRECT_LIMIT else Reason.REDIRECT_LIMIT
    return Outcome(reason, trail.response.status, trail.method, redirects=limit + 1)


def follow_redirects(
    url: str,
    policy: CrawlPolicy,
    at_hop: RedirectHook,
    method: str = "GET",
    read: ReadMode | None = None,
    retry: bool = True,
) -> Steps[RedirectChain]:
    """Without `read`, each hop is read as far as the policy wants."""

    def request(hop: str) -> Steps[FetchResult]:
        reading = ReadMode.NOTHING if method == "HEAD" else read or policy.read_mode(hop)
        return fetch_with_retries(Fetch(hop, method, reading), policy, policy.config.retries if retry else 0)

    trail = RedirectChain([url], method, (yield from request(url)))
    while location := _redirect_target(trail.response):
        target, mark, name = location.partition("#")
        trail.hops.append(target)
        trail.permanent &= trail.response.status in _PERMANENT_STATUSES
        trail.fragment = mark + name or trail.fragment
        if trail.hops.count(target) > _MAX_VISITS_PER_URL:
            trail.early_outcome = Outcome(Reason.REDIRECT_LOOP, trail.response.status, method)
        elif len(trail.hops) - 1 > policy.config.max_redirects:
            looping = len(set(trail.hops)) < len(trail.hops) - 1
            trail.early_outcome = Outcome(
                Reason.REDIRECT_LOOP if looping else Reason.TOO_MANY_REDIRECTS, trail.response.status, method
            )
        else:
            trail.early_outcome = yield from at_hop(target, len(trail.hops) - 1)
        if trail.early_outcome:
            break
        trail.response = yield from request(target)
    return trail


def _redirect_target(answer: FetchResult) -> str | None:
    if (
        answer.status not in REDIRECT_STATUSES
        or "location" not in answer.headers
        or detect_bot_protection(answer)
    ):
        return None
    return urls.resolve(answer.url, answer.headers["location"])


def make_policy_hook(policy: CrawlPolicy, stop_at: str | None = None) -> RedirectHook:
    """For requests that are not links: go on wherever requests are allowed."""

    def at_hop(target: str, _: int) -> Steps[Outcome | None]:
        yield from ()
        reason = Reason.OK if target == stop_at else policy.skip_reason(target)
        return Outcome(reason) if reason else None

    return at_hop
