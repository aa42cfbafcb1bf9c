"""A spider whose run is stored, and ends in a report."""

from typing import Generic

from linkspider.crawl.ending import Ending
from linkspider.render.failures import failure_message
from linkspider.spiders.base import BaseSpider
from linkspider.spiders.job import C, Job

PIPELINES = {
    "linkspider.pipelines.parents.ParentsPipeline": 100,
    "linkspider.pipelines.errors.ErrorsPipeline": 200,
    "linkspider.pipelines.report.ReportPipeline": 900,
}


class RecordingSpider(BaseSpider, Generic[C]):
    def __init__(self, job: Job[C]) -> None:
        super().__init__(job.crawl)
        self.job = job

    def ending(self) -> tuple[Ending, str]:
        """How the run ended and, if it failed, why."""
        self.job.crawl.finish()
        if self.job.crawl.failure:
            return Ending.FAILED, failure_message(*self.job.crawl.failure)
        return (Ending.FAILED, self.error) if self.error else (self._unfailed_ending(), "")

    def _unfailed_ending(self) -> Ending:
        raise NotImplementedError
