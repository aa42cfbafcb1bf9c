"""A spider whose run is stored, and ends in a report."""

from typing import Generic

from linkspider.crawl.ending import Ending, Stop
from linkspider.errors import LinkspiderError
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
        self.started -= job.team.age if job.team else 0

    async def is_reporter(self) -> bool:
        """Once this process has stopped crawling. Among workers it takes until all have."""
        if team := self.job.team:
            await team.hand_in(self._why_stopped, self.job.commit)
        return not team or bool(team.report)

    def ending(self) -> tuple[Ending, str]:
        """How the run ended and, if it failed, why."""
        shared = self.job.team and self.job.team.report
        if shared and shared[0] is Ending.FAILED:
            return shared
        self.job.crawl.finish()
        if self.job.crawl.failure:
            return Ending.FAILED, failure_message(*self.job.crawl.failure)
        if self.error:
            return Ending.FAILED, self.error
        if shared:
            return (Ending.INTERRUPTED, "") if self.stopped_by is Ending.INTERRUPTED else shared
        return self._unfailed_ending(), ""

    def _unfailed_ending(self) -> Ending:
        raise NotImplementedError

    def _why_stopped(self) -> Stop:
        if self.job.crawl.failure:
            return Stop(Ending.FAILED, failure_message(*self.job.crawl.failure))
        if self.error:
            return Stop(Ending.FAILED, self.error, is_own=True)
        if self.stopped_by is Ending.INTERRUPTED or not self.crawler.crawling:
            return Stop(Ending.INTERRUPTED, is_own=True)
        return Stop(Ending.MAX_TIME if self.stopped_by is Ending.MAX_TIME else None)

    def _on_tick(self) -> None:
        """Others wait for what a worker has stored, and it settles links without any response of its own."""
        super()._on_tick()
        if self.job.team and self.has_work:
            try:
                self.job.team.commit_if_due(self.job.commit)
            except LinkspiderError as error:
                self.fail(str(error))
