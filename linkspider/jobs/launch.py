"""Runs a spider without the `scrapy` command, in any folder."""

import gc
from typing import Any, TypeVar, cast

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings

S = TypeVar("S", bound=Spider)


def run_spider(spider: type[S], **arguments: Any) -> S | None:
    settings = Settings()
    settings.setmodule("linkspider.settings", "project")
    process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(spider)
    process.crawl(crawler, **arguments)
    process.start()
    gc.freeze()  # or Python searches all of it for garbage before it exits
    return cast("S | None", crawler.spider)
