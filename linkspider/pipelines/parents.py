"""Records which pages hold which links."""

from linkspider.core.crawl.results import ResultBatch
from linkspider.pipelines import BasePipeline


class ParentsPipeline(BasePipeline):
    def process_item(self, item: ResultBatch) -> ResultBatch:
        self.job.writer.add_pages(item.pages)
        return item
