"""Runs a spider without the `scrapy` command, in any folder."""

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
    return cast("S | None", crawler.spider)
