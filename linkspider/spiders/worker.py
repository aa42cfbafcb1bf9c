"""Prepares a job that shares its run with other workers."""

import time
from contextlib import suppress

from linkspider.config import Config
from linkspider.crawl.ending import Ending
from linkspider.crawl.site import SiteCrawl
from linkspider.errors import LinkspiderError, RunOverError
from linkspider.render.overview import moment
from linkspider.sharing.board import Board
from linkspider.sharing.crawl import SharedCrawl
from linkspider.sharing.joining import enter, require_same_database
from linkspider.sharing.team import Team, result_in
from linkspider.spiders.job import Job, say
from linkspider.spiders.opening import begin_or_resume, open_site
from linkspider.store.database import Database
from linkspider.store.journal import Journal
from linkspider.store.runs import load_run, named_run, reopen_run


def prepare_worker_job(config: Config) -> Job[SiteCrawl]:
    assert config.redis
    board = Board(config.redis, config.site_name, config.worker_timeout)
    policy, database, memory = open_site(config)
    role, run = enter(board, config)
    if role == "over":
        status, message = result_in(run)
        raise RunOverError(f"The run {config.run_id} has ended already. {message}", status)
    database.sign_as(board.worker)
    board.start_beating(database.cut_off)
    crawl = SharedCrawl(policy, time.monotonic, memory, board)
    try:
        if role == "opened":
            run |= _open(config, database, crawl, board)
        else:
            require_same_database(database, run)
            say(f"Joining the workers that are checking {config.url}")
        crawl.exchange()
    except BaseException:
        with suppress(LinkspiderError):
            board.call("leave")
        raise
    run_id = int(run["number"])
    journal = Journal(database, run_id, on_stored=crawl.note_stored)
    return Job(config, crawl, database, run_id, journal, team=Team(board, crawl, database, run))


def _open(config: Config, database: Database, crawl: SharedCrawl, board: Board) -> dict[str, str]:
    now, earlier = time.time(), _run_to_resume(config, database)
    run_id = begin_or_resume(config, database, crawl, earlier)
    fields = {
        "number": str(run_id),
        "started_at": repr(load_run(database, run_id).started_at),
        "resumed_at": str(now if earlier else 0),
    }
    board.call("describe", fields=fields)
    return fields


def _run_to_resume(config: Config, database: Database) -> int | None:
    """A name stands for one run. If all its workers were killed, it goes on without being asked to."""
    named = named_run(database, config.site_name, config.run_id) if config.run_id else None
    if named is None:
        return reopen_run(database, config) if config.resume else None
    can_resume = named.ending != Ending.FINISHED
    if can_resume and (config.resume or not named.ending) and reopen_run(database, config, named.id):
        return named.id
    if not named.ending and not database.claim_run(named.id):
        raise LinkspiderError(
            f"run_id: {config.run_id} is held by a process that does not answer; end that first"
        )
    how = " or go on with it by resume=true" if can_resume and named.ending and not config.resume else ""
    raise LinkspiderError(
        f"run_id: {config.run_id} is taken by the run of {moment(named.started_at)}; choose another name{how}"
    )
