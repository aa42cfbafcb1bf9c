"""Records how each request and each check came out, and commits the batch."""

import asyncio

from linkspider.core.crawl.results import ResultBatch
from linkspider.errors import LinkspiderError
from linkspider.pipelines import BasePipeline

_SECONDS_PER_BATCH = 0.4  # with the wait for an item, `kill -9` costs half a second's work


class ErrorsPipeline(BasePipeline):
    _timer: asyncio.TimerHandle | None = None

    def process_item(self, item: ResultBatch) -> ResultBatch:
        self.job.writer.add_outcomes(item.outcomes)
        self.job.writer.add_requests(item.requests)
        self._timer = self._timer or asyncio.get_running_loop().call_later(_SECONDS_PER_BATCH, self._commit)
        return item

    def close_spider(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _commit(self) -> None:
        self._timer = None
        try:
            self.job.writer.flush()
        except LinkspiderError as error:
            self.spider.fail(str(error))
