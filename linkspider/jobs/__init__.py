"""Prepares a run (a job) from its settings, and starts Scrapy for it."""
