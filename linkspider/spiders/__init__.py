"""The spiders: wiring between Scrapy and the crawl."""
