"""Follows a link's redirects one request at a time, and derives an outcome from the chain."""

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
_MAX_VISITS_PER_URL = 3  # a chain may set a cookie and return to an earlier URL without being a loop

# Called before a redirect is followed, with its target and the number of redirects so far.
# It returns an outcome to end the chain there, or None to have the target requested.
RedirectHook = Callable[[str, int], Steps[Outcome | None]]


@dataclass(slots=True)
class RedirectChain:
    """The URLs that a link led through, and the last response."""

    hops: list[str]  # the link's own URL, then each redirect's target, without fragments
    method: str
    response: FetchResult
    early_outcome: Outcome | None = None  # set if the last hop was not requested
    permanent: bool = True  # every redirect was a 301 or a 308
    fragment: str = ""  # the last fragment that a redirect named, with its "#"

    def outcome(self, max_redirects: int) -> Outcome:
        """Return the link's outcome, including any further redirects that `early_outcome` went through."""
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
        status = end.status or None
        if status is None and end.method is None:
            # The last hop was never requested, so report the status of the redirect to it.
            status = self.response.status
        return end._replace(
            status=status,
            method=end.method or self.method,
            final_url=final_url,
            redirects=redirects,
            keeps_fragment=not self.fragment and end.keeps_fragment,
        )


def _too_many_redirects(limit: int, chain: RedirectChain) -> Outcome:
    """Return the outcome of a chain over the limit. It is broken only if a browser would give up too."""
    reason = Reason.TOO_MANY_REDIRECTS if limit >= BROWSER_REDIRECT_LIMIT else Reason.REDIRECT_LIMIT
    return Outcome(reason, chain.response.status, chain.method, redirects=limit + 1)


def follow_redirects(
    url: str,
    policy: CrawlPolicy,
    on_redirect: RedirectHook,
    method: str = "GET",
    read: ReadMode | None = None,
    retry: bool = True,
    accept: bool = False,
) -> Steps[RedirectChain]:
    """Request the URL and follow its redirects, stopping at a loop, at the limit or when the hook says so.

    `read` says which bodies to download. By default the policy decides that for each hop.
    `accept` applies the setting `accept_statuses`.
    """

    def request(hop: str) -> Steps[FetchResult]:
        read_mode = ReadMode.NOTHING if method == "HEAD" else (read or policy.read_mode(hop))
        retries = policy.config.retries if retry else 0
        return fetch_with_retries(Fetch(hop, method, read_mode), policy, retries, accept)

    first_response = yield from request(url)
    chain = RedirectChain([url], method, first_response)
    while location := _redirect_target(chain.response):
        target, hash_sign, fragment = location.partition("#")
        chain.hops.append(target)
        chain.permanent &= chain.response.status in _PERMANENT_STATUSES
        if hash_sign:
            chain.fragment = hash_sign + fragment
        if chain.hops.count(target) > _MAX_VISITS_PER_URL:
            chain.early_outcome = Outcome(Reason.REDIRECT_LOOP, chain.response.status, method)
        elif len(chain.hops) - 1 > policy.config.max_redirects:
            is_loop = len(set(chain.hops)) < len(chain.hops) - 1
            chain.early_outcome = Outcome(
                Reason.REDIRECT_LOOP if is_loop else Reason.TOO_MANY_REDIRECTS, chain.response.status, method
            )
        else:
            chain.early_outcome = yield from on_redirect(target, len(chain.hops) - 1)
        if chain.early_outcome:
            break
        chain.response = yield from request(target)
    return chain


def _redirect_target(response: FetchResult) -> str | None:
    if (
        response.status not in REDIRECT_STATUSES
        or "location" not in response.headers
        or detect_bot_protection(response)
    ):
        return None
    return urls.resolve(response.url, response.headers["location"])


def make_policy_hook(policy: CrawlPolicy, stop_at: str | None = None) -> RedirectHook:
    """Return a hook that follows every redirect that the policy allows.

    It is for requests outside the crawl's own link checks, such as robots.txt and probes. A redirect to
    `stop_at` ends the chain as OK, without a request.
    """

    def on_redirect(target: str, _: int) -> Steps[Outcome | None]:
        yield from ()  # A hook has to be a generator, even if it has no steps.
        reason = Reason.OK if target == stop_at else policy.skip_reason(target)
        return Outcome(reason) if reason else None

    return on_redirect
