"""A worker's life in a shared run: it stores and acknowledges, hands in, and reports or waits."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from linkspider.crawl.ending import FinishReason, WorkerStop
from linkspider.errors import EXIT_ERROR, LinkspiderError
from linkspider.sharing.board import RedisQueue, pairs_to_dict
from linkspider.sharing.crawl import DistributedCrawl
from linkspider.store.database import Database
from linkspider.store.findings import ResultReader

_ROLE_POLL_INTERVAL = 0.05
_COMMIT_INTERVAL = 0.25


class WorkerResult(NamedTuple):
    """How it ends for a worker that does not report."""

    status: int
    message: str


def parse_worker_result(run: dict[str, str]) -> WorkerResult:
    return WorkerResult(int(run["status"]), run["result"])


class WorkerGroup:
    def __init__(
        self, board: RedisQueue, crawl: DistributedCrawl, database: Database, run: dict[str, str]
    ) -> None:
        self.session_age = int(run["age"]) / 1000  # of this sitting, when the worker came
        self.report: tuple[FinishReason, str] | None = None  # how the run ended, if this worker reports it
        self.result: WorkerResult | None = None
        self._redis, self._crawl, self._database, self._run = board, crawl, database, run
        self._run_id = int(run["number"])
        self._next_commit = 0.0
        self._has_collected_results = False
        self._leases: dict[str, str] = {}  # of all workers, when this one last asked to leave

    def commit_if_due(self, commit: Callable[[], None]) -> None:
        is_due = time.monotonic() >= self._next_commit
        if is_due or not self._crawl.runner.running:
            commit()
        if is_due:
            self._database.ping()  # a worker that is only waiting must stop too
            self._database.try_lock_run(self._run_id)  # the worker that had claimed it may be gone
            self._next_commit = time.monotonic() + _COMMIT_INTERVAL

    async def finish(self, why: Callable[[], WorkerStop], commit: Callable[[], None]) -> None:
        """Ends with `report` or with `result`. `why` may change while the worker waits.

        A reporter that calls it again learns whether it still is one.
        """
        if self.result:
            return
        try:
            problem = None if self._has_collected_results else self._store_remaining(commit)
            self.report = None
            while not (self.report or self.result):
                stop = why()
                self._request_role(stop if stop.message or not problem else problem)
                await asyncio.sleep(0 if self.report or self.result else _ROLE_POLL_INTERVAL)
        except LinkspiderError as error:
            self.result = WorkerResult(EXIT_ERROR, str(error))
            if self.report:
                self.publish(*self.result, FinishReason.FAILED)
            self.report = None

    def publish(self, status: int, message: str, ending: FinishReason) -> None:
        """The report stands even if the others cannot be told."""
        fields = {"status": str(status), "result": message, "ending": ending}
        with suppress(LinkspiderError):
            self._redis.call("publish", fields=fields)

    def _store_remaining(self, commit: Callable[[], None]) -> WorkerStop | None:
        if self._crawl.finish_reason is FinishReason.FAILED:
            self._crawl.reset_recent_failures()
        try:
            commit()
            self._database.unlock_run(self._run_id)
        except LinkspiderError as error:
            return WorkerStop(FinishReason.FAILED, str(error), is_local=True)
        if not self._crawl.failure:
            self._crawl.sync()
        return None

    def _request_role(self, stop: WorkerStop) -> None:
        role, fields = self._redis.call(
            "hand_in",
            ending=stop.ending or "",
            message=stop.message,
            quits=stop.is_local,
            leases=self._leases,
        )
        run = pairs_to_dict(fields)
        if role == "left":
            cause = stop.message.rstrip(".") or "this worker was interrupted"
            self.result = WorkerResult(EXIT_ERROR, f"{cause}. Its work was handed back to the other workers.")
        elif role == "over":
            self.result = parse_worker_result(run)
        elif role == "waiting":
            self._leases = run
        else:
            self.report = FinishReason(run["ending"]), run.get("message", "")
            if not self._has_collected_results:
                self._collect_results()

    def _collect_results(self) -> None:
        self._has_collected_results = True
        self._database.try_lock_run(self._run_id)
        self._crawl.sync()
        stored = ResultReader(self._database, self._run_id)
        later = stored.outcomes(since=float(self._run["resumed_at"]))
        everything = stored.outcomes() if float(self._run["resumed_at"]) else {}
        self._crawl.merge_results({url: each for url, each in everything.items() if url not in later}, later)
