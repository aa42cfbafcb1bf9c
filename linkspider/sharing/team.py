"""A worker's life in a shared run: it stores and acknowledges, hands in, and reports or waits."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from linkspider.crawl.ending import Ending, Stop
from linkspider.errors import CANNOT_DO_JOB, LinkspiderError
from linkspider.sharing.board import Board, as_table
from linkspider.sharing.crawl import SharedCrawl
from linkspider.store.database import Database
from linkspider.store.findings import StoredFindings

_SECONDS_PER_TRY = 0.05
_SECONDS_PER_COMMIT = 0.25


class Result(NamedTuple):
    """How it ends for a worker that does not report."""

    status: int
    message: str


def result_in(run: dict[str, str]) -> Result:
    return Result(int(run["status"]), run["result"])


class Team:
    def __init__(self, board: Board, crawl: SharedCrawl, database: Database, run: dict[str, str]) -> None:
        self.age = int(run["age"]) / 1000  # of this sitting, when the worker came
        self.report: tuple[Ending, str] | None = None  # how the run ended, if this worker reports it
        self.result: Result | None = None
        self._board, self._crawl, self._database, self._run = board, crawl, database, run
        self._run_id = int(run["number"])
        self._next_commit = 0.0
        self._has_gathered = False
        self._leases: dict[str, str] = {}  # of all workers, when this one last asked to leave

    def commit_if_due(self, commit: Callable[[], None]) -> None:
        is_due = time.monotonic() >= self._next_commit
        if is_due or not self._crawl.runner.running:
            commit()
        if is_due:
            self._database.require_connection()  # a worker that is only waiting must stop too
            self._database.claim_run(self._run_id)  # the worker that had claimed it may be gone
            self._next_commit = time.monotonic() + _SECONDS_PER_COMMIT

    async def hand_in(self, why: Callable[[], Stop], commit: Callable[[], None]) -> None:
        """Ends with `report` or with `result`. `why` may change while the worker waits.

        A reporter that calls it again learns whether it still is one.
        """
        if self.result:
            return
        try:
            problem = None if self._has_gathered else self._store_the_rest(commit)
            self.report = None
            while not (self.report or self.result):
                stop = why()
                self._ask_for_role(stop if stop.message or not problem else problem)
                await asyncio.sleep(0 if self.report or self.result else _SECONDS_PER_TRY)
        except LinkspiderError as error:
            self.result = Result(CANNOT_DO_JOB, str(error))
            if self.report:
                self.publish(*self.result, Ending.FAILED)
            self.report = None

    def publish(self, status: int, message: str, ending: Ending) -> None:
        """The report stands even if the others cannot be told."""
        fields = {"status": str(status), "result": message, "ending": ending}
        with suppress(LinkspiderError):
            self._board.call("publish", fields=fields)

    def _store_the_rest(self, commit: Callable[[], None]) -> Stop | None:
        if self._crawl.ending is Ending.FAILED:
            self._crawl.doubt_last_failures()
        try:
            commit()
            self._database.release_run(self._run_id)
        except LinkspiderError as error:
            return Stop(Ending.FAILED, str(error), is_own=True)
        if not self._crawl.failure:
            self._crawl.exchange()
        return None

    def _ask_for_role(self, stop: Stop) -> None:
        role, fields = self._board.call(
            "hand_in", ending=stop.ending or "", message=stop.message, quits=stop.is_own, leases=self._leases
        )
        run = as_table(fields)
        if role == "left":
            cause = stop.message.rstrip(".") or "this worker was interrupted"
            self.result = Result(CANNOT_DO_JOB, f"{cause}. Its work was handed back to the other workers.")
        elif role == "over":
            self.result = result_in(run)
        elif role == "waiting":
            self._leases = run
        else:
            self.report = Ending(run["ending"]), run.get("message", "")
            if not self._has_gathered:
                self._gather()

    def _gather(self) -> None:
        self._has_gathered = True
        self._database.claim_run(self._run_id)
        self._crawl.exchange()
        stored = StoredFindings(self._database, self._run_id)
        later = stored.outcomes(since=float(self._run["resumed_at"]))
        everything = stored.outcomes() if float(self._run["resumed_at"]) else {}
        self._crawl.gather({url: each for url, each in everything.items() if url not in later}, later)
