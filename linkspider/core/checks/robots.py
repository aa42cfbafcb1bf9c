"""Reads the robots.txt of a crawled server."""

from dataclasses import dataclass

from protego import Protego

from linkspider.core import urls
from linkspider.core.checks.policy import CrawlPolicy, RobotsText
from linkspider.core.checks.redirects import follow_redirects, make_policy_hook
from linkspider.core.checks.responses import classify_failure
from linkspider.core.checks.steps import ReadMode, RunOnce, Steps

_MAX_ROBOTS_BYTES = 512 * 1024  # the standard asks for 500 KiB at least


@dataclass(frozen=True)
class RobotsFile:
    url: str
    sitemaps: list[str]
    unreadable: bool = False  # as against absent


def load_robots(origin: str, policy: CrawlPolicy) -> RunOnce:
    return RunOnce(("robots", origin), lambda: _load_rules(origin, policy))


def _load_rules(origin: str, policy: CrawlPolicy) -> Steps[RobotsFile]:
    url = f"{origin}/robots.txt"
    if not (policy.config.robots or policy.config.sitemaps):
        policy.robots[origin] = None
        return RobotsFile(url, [])
    if origin not in policy.robots_texts:
        policy.robots_texts[origin] = yield from _fetch_text(url, policy)
    found = policy.robots_texts[origin]
    if found.text is None:
        # The standard has a crawler stay away after a server error, but this one works for the owner.
        policy.robots[origin] = None
        return RobotsFile(url, [], found.unreadable)
    rules = policy.robots[origin] = Protego.parse(found.text)
    named = (urls.resolve(found.url, href) for href in rules.sitemaps if policy.config.sitemaps)
    return RobotsFile(url, [sitemap.partition("#")[0] for sitemap in named if sitemap])


def _fetch_text(url: str, policy: CrawlPolicy) -> Steps[RobotsText]:
    answer = (
        yield from follow_redirects(url, policy, make_policy_hook(policy), read=ReadMode.BYTES, retry=False)
    ).response
    if (answer.status or 500) >= 500 and policy.config.retries:
        answer = (
            yield from follow_redirects(
                url, policy, make_policy_hook(policy), read=ReadMode.BYTES, retry=False
            )
        ).response
    if classify_failure(answer):
        return RobotsText(url, None, unreadable=(answer.status or 500) >= 500)
    return RobotsText(answer.url, answer.body[:_MAX_ROBOTS_BYTES].decode("utf-8-sig", "replace"))
