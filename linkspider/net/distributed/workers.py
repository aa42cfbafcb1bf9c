"""Finds the site's shared run in progress, or opens one.

A worker's life in a shared run: it stores and acknowledges, hands in, and reports or waits.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import orjson

from linkspider import __version__
from linkspider.config import Config
from linkspider.config.model import PROCESS_KEYS
from linkspider.core.crawl.finish_reasons import FinishReason, WorkerStop
from linkspider.errors import EXIT_ERROR, LinkspiderError, SettingsError
from linkspider.net.distributed.crawl import DistributedCrawl
from linkspider.net.distributed.redis_queue import RedisQueue, pairs_to_dict, parse_redis_json
from linkspider.store.database import Database
from linkspider.store.results import ResultReader
from linkspider.store.runs import find_run

_JOIN_RETRY_INTERVAL = 0.1
_NO_LIMIT = 2**52


class JoinResult(NamedTuple):
    role: str  # opened, joined, or over: the run of that name has been reported
    run: dict[str, str]


def join_or_open_run(board: RedisQueue, config: Config) -> JoinResult:
    settings = _common_settings(config)
    given = {
        "name": config.run_id or "",
        "resumes": config.resume,
        "settings": orjson.dumps(settings, option=orjson.OPT_SORT_KEYS).decode(),
        "budget": str(min(config.max_links or _NO_LIMIT, _NO_LIMIT)),
    }
    while (reply := board.call("enter", **given))[0] == "early":
        time.sleep(_JOIN_RETRY_INTERVAL)
    role, board.instance, run = reply[0], reply[1], pairs_to_dict(reply[2])
    if role == "unlike":
        theirs = parse_redis_json(run["settings"])
        keys = ", ".join(key for key in settings if theirs.get(key) != settings[key])
        raise SettingsError(
            f"the workers that are checking {config.site_name} have another {keys};"
            " start this one with their settings, or give it a run_id of its own"
        )
    return JoinResult(role, run)


def require_same_database(database: Database, run: dict[str, str]) -> None:
    found = find_run(database, int(run["number"]))
    if found is None or repr(found.started_at) != run["started_at"]:
        raise LinkspiderError(
            f"db: the other workers keep their records elsewhere than in {database.location};"
            " all need the same database, which for several machines is PostgreSQL"
        )


def _common_settings(config: Config) -> dict[str, object]:
    settings = {key: value for key, value in config.without_secrets().items() if key not in PROCESS_KEYS}
    return settings | {"version of linkspider": __version__, "login": config.logged_in}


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
