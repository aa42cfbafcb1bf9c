"""Records which pages hold which links."""

from linkspider.items import Findings
from linkspider.pipelines import SitePipeline


class ParentsPipeline(SitePipeline):
    def process_item(self, item: Findings) -> Findings:
        self.job.journal.add_pages(item.pages)
        return item
