"""Reads the robots.txt of a crawled server."""

from dataclasses import dataclass

from protego import Protego

from linkspider import urls
from linkspider.judge.answers import failure_of
from linkspider.judge.policy import Policy, RobotsText
from linkspider.judge.redirects import follow, within_policy
from linkspider.judge.steps import Read, Share, Steps

_BYTES_PARSED = 512 * 1024  # the standard asks for 500 KiB at least


@dataclass(frozen=True)
class RobotsFile:
    url: str
    sitemaps: list[str]
    unreadable: bool = False  # as against absent


def robots_of(origin: str, policy: Policy) -> Share:
    return Share(("robots", origin), lambda: _read(origin, policy))


def _read(origin: str, policy: Policy) -> Steps[RobotsFile]:
    url = f"{origin}/robots.txt"
    if not (policy.config.robots or policy.config.sitemaps):
        policy.robots[origin] = None
        return RobotsFile(url, [])
    if origin not in policy.robots_texts:
        policy.robots_texts[origin] = yield from _fetch(url, policy)
    found = policy.robots_texts[origin]
    if found.text is None:
        # The standard has a crawler stay away after a server error, but this one works for the owner.
        policy.robots[origin] = None
        return RobotsFile(url, [], found.unreadable)
    rules = policy.robots[origin] = Protego.parse(found.text)
    named = (urls.resolve(found.url, href) for href in rules.sitemaps if policy.config.sitemaps)
    return RobotsFile(url, [sitemap.partition("#")[0] for sitemap in named if sitemap])


def _fetch(url: str, policy: Policy) -> Steps[RobotsText]:
    answer = (yield from follow(url, policy, within_policy(policy), read=Read.BYTES, retry=False)).answer
    if (answer.status or 500) >= 500 and policy.config.retries:
        answer = (yield from follow(url, policy, within_policy(policy), read=Read.BYTES, retry=False)).answer
    if failure_of(answer):
        return RobotsText(url, None, unreadable=(answer.status or 500) >= 500)
    return RobotsText(answer.url, answer.body[:_BYTES_PARSED].decode("utf-8-sig", "replace"))
