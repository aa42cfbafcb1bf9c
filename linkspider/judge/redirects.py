"""Follows a link through its redirects."""

from collections.abc import Callable
from dataclasses import dataclass

from linkspider import urls
from linkspider.judge.answers import REDIRECTS, ask_patiently, failure_of
from linkspider.judge.outcome import Outcome, Reason, Verdict
from linkspider.judge.policy import Policy
from linkspider.judge.steps import Answer, Ask, Read, Steps
from linkspider.judge.walls import wall_in

BROWSER_REDIRECT_LIMIT = 20
_PERMANENT = frozenset({301, 308})
_VISITS_THAT_MAKE_A_LOOP = 3  # cookies are kept, so coming back to a URL can be part of the way

# Given the next URL and the number of hops so far: how the link ends, or None to request it.
HopRule = Callable[[str, int], Steps[Outcome | None]]


@dataclass(slots=True)
class Trail:
    """The way from a link to its end."""

    hops: list[str]
    method: str
    answer: Answer  # the last one
    ending: Outcome | None = None  # set if the last hop was not requested
    permanent: bool = True
    fragment: str = ""  # the last that a redirect named, with its "#"

    def outcome(self, max_redirects: int) -> Outcome:
        reason, detail = failure_of(self.answer) or (Reason.OK, "")
        end = self.ending or Outcome(reason, self.answer.status, self.method, detail=detail)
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
            status=end.status or (self.answer.status if end.method is None else None),
            method=end.method or self.method,
            final_url=final_url,
            redirects=redirects,
            keeps_fragment=not self.fragment and end.keeps_fragment,
        )


def _too_many_redirects(limit: int, trail: Trail) -> Outcome:
    reason = Reason.TOO_MANY_REDIRECTS if limit >= BROWSER_REDIRECT_LIMIT else Reason.REDIRECT_LIMIT
    return Outcome(reason, trail.answer.status, trail.method, redirects=limit + 1)


def follow(
    url: str,
    policy: Policy,
    at_hop: HopRule,
    method: str = "GET",
    read: Read | None = None,
    retry: bool = True,
) -> Steps[Trail]:
    """Without `read`, each hop is read as far as the policy wants."""

    def request(hop: str) -> Steps[Answer]:
        reading = Read.NOTHING if method == "HEAD" else read or policy.reading_of(hop)
        return ask_patiently(Ask(hop, method, reading), policy, policy.config.retries if retry else 0)

    trail = Trail([url], method, (yield from request(url)))
    while location := _location_of(trail.answer):
        target, mark, name = location.partition("#")
        trail.hops.append(target)
        trail.permanent &= trail.answer.status in _PERMANENT
        trail.fragment = mark + name or trail.fragment
        if trail.hops.count(target) > _VISITS_THAT_MAKE_A_LOOP:
            trail.ending = Outcome(Reason.REDIRECT_LOOP, trail.answer.status, method)
        elif len(trail.hops) - 1 > policy.config.max_redirects:
            looping = len(set(trail.hops)) < len(trail.hops) - 1
            trail.ending = Outcome(
                Reason.REDIRECT_LOOP if looping else Reason.TOO_MANY_REDIRECTS, trail.answer.status, method
            )
        else:
            trail.ending = yield from at_hop(target, len(trail.hops) - 1)
        if trail.ending:
            break
        trail.answer = yield from request(target)
    return trail


def _location_of(answer: Answer) -> str | None:
    if answer.status not in REDIRECTS or "location" not in answer.headers or wall_in(answer):
        return None
    return urls.resolve(answer.url, answer.headers["location"])


def within_policy(policy: Policy, stop_at: str | None = None) -> HopRule:
    """For requests that are not links: go on wherever requests are allowed."""

    def at_hop(target: str, _: int) -> Steps[Outcome | None]:
        yield from ()
        reason = Reason.OK if target == stop_at else policy.refusal(target)
        return Outcome(reason) if reason else None

    return at_hop
