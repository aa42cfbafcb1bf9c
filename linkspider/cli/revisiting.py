"""Requests some of a report's links again, outside any run."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from linkspider.config import Config, load_config
from linkspider.crawl.checking import Checking
from linkspider.errors import LinkspiderError
from linkspider.judge.policy import Policy
from linkspider.judge.scope import Scope
from linkspider.spiders.base import policy_for
from linkspider.spiders.launch import run_spider
from linkspider.spiders.recheck import RecheckSpider
from linkspider.store.database import existing_database
from linkspider.store.pins import load_pins

C = TypeVar("C", bound=Checking)


def config_for(start: str, flags: Mapping[str, object], summary: Mapping[str, object]) -> Config:
    """`start` is the report's start page or folder."""
    config = load_config(flags)
    changes: dict[str, object] = {
        "url": start,
        "api": "",
        "robots": False,
        "sitemaps": False,
        "max_links": None,
    }
    changes["base_url"] = summary.get("base_url") or ""
    if config.allow_private is None:
        changes["allow_private"] = summary.get("allow_private")
    if config.url and not Scope(config).is_onsite(start):
        # The settings at hand are another site's, and so is their login.
        changes |= {key: "" for key in ("domains", "auth", "cookie", "headers") if key not in flags}
    elif config.auth:
        changes["auth"] = config.auth
    return load_config({**flags, **changes})


def revisit(
    kind: Callable[[Policy, Callable[[], float], Iterable[str]], C], config: Config, links: Iterable[str]
) -> C:
    policy = policy_for(config)
    with existing_database(config.db) as database:
        policy.pinned = load_pins(database, config).reason_for
    checking = kind(policy, time.monotonic, links)
    spider = run_spider(RecheckSpider, checking=checking)
    if spider is None or spider.error:
        raise LinkspiderError(spider.error if spider else "the check did not start")
    return checking
