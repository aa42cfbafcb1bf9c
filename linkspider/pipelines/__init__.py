"""The item pipelines: parents, errors and archives, then the one that renders and mails."""

from typing import Self, cast

from scrapy.crawler import Crawler

from linkspider.core.crawl.history_aware import HistoryAwareCrawl
from linkspider.spiders.recording import RecordingSpider


class BasePipeline:
    def __init__(self, crawler: Crawler) -> None:
        self.spider = cast(RecordingSpider[HistoryAwareCrawl], crawler.spider)
        self.job = self.spider.job

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)
