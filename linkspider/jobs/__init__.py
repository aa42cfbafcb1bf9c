"""Prepares a run, and starts Scrapy for it."""
