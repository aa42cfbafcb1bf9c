"""Requests some links again, outside any run. The spider stores nothing, so it has no pipelines."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from linkspider.config import Config
from linkspider.crawl.checking import Checking
from linkspider.errors import LinkspiderError
from linkspider.judge.policy import Policy
from linkspider.spiders.base import BaseSpider, policy_for
from linkspider.spiders.launch import run_spider
from linkspider.store.database import existing_database
from linkspider.store.pins import load_pins

NO_SITE = "https://linkspider.invalid/"  # as `url`, so that no server gets a site's login
C = TypeVar("C", bound=Checking)


class RecheckSpider(BaseSpider):
    name = "recheck"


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
