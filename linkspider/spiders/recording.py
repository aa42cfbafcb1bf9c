"""A spider whose run is stored, and ends in a report."""

from typing import Generic

from linkspider.core.crawl.finish_reasons import FinishReason, WorkerStop
from linkspider.errors import LinkspiderError
from linkspider.jobs.job import C, Job
from linkspider.report.wording.failures import failure_message
from linkspider.spiders.base import BaseSpider

PIPELINES = {
    "linkspider.pipelines.parents.ParentsPipeline": 100,
    "linkspider.pipelines.errors.ErrorsPipeline": 200,
    "linkspider.pipelines.report.ReportPipeline": 900,
}


class RecordingSpider(BaseSpider, Generic[C]):
    def __init__(self, job: Job[C]) -> None:
        super().__init__(job.crawl)
        self.job = job
        self.started -= job.group.session_age if job.group else 0

    async def is_reporter(self) -> bool:
        """Once this process has stopped crawling. Among workers it takes until all have."""
        if team := self.job.group:
            await team.finish(self._stop_cause, self.job.commit)
        return not team or bool(team.report)

    def finish_reason(self) -> tuple[FinishReason, str]:
        """How the run ended and, if it failed, why."""
        shared = self.job.group and self.job.group.report
        if shared and shared[0] is FinishReason.FAILED:
            return shared
        self.job.crawl.finish()
        if self.job.crawl.failure:
            return FinishReason.FAILED, failure_message(*self.job.crawl.failure)
        if self.error:
            return FinishReason.FAILED, self.error
        if shared:
            return (FinishReason.INTERRUPTED, "") if self.stopped_by is FinishReason.INTERRUPTED else shared
        return self._normal_finish_reason(), ""

    def _normal_finish_reason(self) -> FinishReason:
        raise NotImplementedError

    def _stop_cause(self) -> WorkerStop:
        if self.job.crawl.failure:
            return WorkerStop(FinishReason.FAILED, failure_message(*self.job.crawl.failure))
        if self.error:
            return WorkerStop(FinishReason.FAILED, self.error, is_local=True)
        if self.stopped_by is FinishReason.INTERRUPTED or not self.crawler.crawling:
            return WorkerStop(FinishReason.INTERRUPTED, is_local=True)
        return WorkerStop(FinishReason.MAX_TIME if self.stopped_by is FinishReason.MAX_TIME else None)

    def _on_tick(self) -> None:
        """Others wait for what a worker has stored, and it settles links without any response of its own."""
        super()._on_tick()
        if self.job.group and self.has_work:
            try:
                self.job.group.commit_if_due(self.job.commit)
            except LinkspiderError as error:
                self.fail(str(error))
