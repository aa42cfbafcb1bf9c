"""The spider behind `linkspider recheck`. It stores nothing, so it has no pipelines."""

from linkspider.spiders.base import BaseSpider


class RecheckSpider(BaseSpider):
    name = "recheck"
