"""Requests some links again, outside any run. The spider stores nothing, so it has no pipelines."""

import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from linkspider.config import Config
from linkspider.core.checks.policy import CrawlPolicy
from linkspider.core.crawl.base import BaseCrawl
from linkspider.errors import LinkspiderError
from linkspider.jobs.job import build_policy
from linkspider.jobs.launch import run_spider
from linkspider.spiders.base import BaseSpider
from linkspider.store.database import open_existing_database
from linkspider.store.pins import load_pins

NO_SITE = "https://linkspider.invalid/"  # as `url`, so that no server gets a site's login
C = TypeVar("C", bound=BaseCrawl)


class RecheckSpider(BaseSpider):
    name = "recheck"


def run_recheck(
    kind: Callable[[CrawlPolicy, Callable[[], float], Iterable[str]], C], config: Config, links: Iterable[str]
) -> C:
    policy = build_policy(config)
    with open_existing_database(config.db) as database:
        policy.pin_reason = load_pins(database, config).find_reason
    checking = kind(policy, time.monotonic, links)
    spider = run_spider(RecheckSpider, checking=checking)
    if spider is None or spider.error:
        raise LinkspiderError(spider.error if spider else "the check did not start")
    return checking
