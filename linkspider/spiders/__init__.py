"""The spiders. Each connects a crawl from `linkspider.core.crawl` to Scrapy. Your own can go here too."""
