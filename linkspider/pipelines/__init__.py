"""The item pipelines: parents, errors and archives, then the one that renders and mails."""

from typing import Self, cast

from scrapy.crawler import Crawler

from linkspider.crawl.remembering import Remembering
from linkspider.spiders.recording import RecordingSpider


class SitePipeline:
    def __init__(self, crawler: Crawler) -> None:
        self.spider = cast(RecordingSpider[Remembering], crawler.spider)
        self.job = self.spider.job

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)
