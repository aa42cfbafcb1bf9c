"""Our versions of Scrapy's commands."""
