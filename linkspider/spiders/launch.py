"""Runs a spider without the `scrapy` command, in any folder."""

from typing import Any

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings


def run_spider(spider: type[Spider], **arguments: Any) -> Spider | None:
    settings = Settings()
    settings.setmodule("linkspider.settings", "project")
    process = AsyncCrawlerProcess(settings)
    crawler = process.create_crawler(spider)
    process.crawl(crawler, **arguments)
    process.start()
    return crawler.spider
