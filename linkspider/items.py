"""The items that pass through the item pipelines."""

from linkspider.core.crawl.results import ResultBatch

__all__ = ["ResultBatch"]
