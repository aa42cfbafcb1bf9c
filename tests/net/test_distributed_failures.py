"""One crawl, many workers: they come and go, and so do their servers."""

import pickle
import signal
import time
from collections import Counter
from threading import Event

import pytest

from support.running import wait_until
from support.servers import PASSWORD
from support.smtp import mail_server
from support.wayback import Wayback, as_json
from support.workers import Held, reporters

PATIENT = {"timeout": 100, "site_concurrency": 2}


@pytest.fixture
def halves(site):
    """Only its page /middle leads to its second half."""
    site.page(links=[*(site.page(f"/a{n}", links=["/dead"]) for n in range(20)), "/middle"])
    site.page("/middle", links=[site.page(f"/b{n}", links=["/"]) for n in range(20)])
    return site


@pytest.fixture
def middle(halves):
    with Held(halves, "/middle") as held:
        yield held


def first_half_is_stored(workers, middle):
    middle.wait_until_asked()
    client = workers.redis.client
    wait_until(lambda: sum(map(client.hlen, client.keys("*:claims"))) == 1 and not client.keys("*:queue"))


def reporter_among(processes, workers):
    [run] = workers.redis.client.keys("*:run")
    wait_until(lambda: workers.redis.client.hget(run, "reporter"))
    pid = int(workers.redis.client.hget(run, "reporter").split(b":")[1])
    return next(each for each in processes if each.pid == pid)


def assert_whole(report, site, asked_twice=("/middle",)):
    assert report.summary["complete"], report.stderr
    assert (len(report.urls("ok")), len(report[site.url("/dead")].parents)) == (42, 20)
    assert [path for path, times in Counter(site.paths()).items() if times > 1] == list(asked_twice)


def test_a_worker_joins_late_and_takes_its_share(site, workers):
    pages = [site.page(f"/{n}") for n in range(12)]
    site.page(links=pages)
    holds = [Held(site, f"/{n}") for n in range(12)]
    early = workers.start(site, **PATIENT)
    wait_until(lambda: len(site.paths()) == 3)

    late = workers.start(site, **PATIENT)
    wait_until(lambda: len(site.paths()) == 5)
    for held in holds:
        held.let_go()

    runs = workers.finish(early + late)
    assert "Joining the workers" in runs[1].stderr
    assert (len(reporters(runs)), len(runs[0].urls("ok")), len(site.seen)) == (1, 13, 14)


@pytest.mark.both_databases
def test_the_work_of_a_killed_worker_is_taken_over(halves, middle, workers):
    [doomed] = workers.start(halves, worker_timeout=2, **PATIENT)
    first_half_is_stored(workers, middle)
    others = workers.start(halves, 2, **PATIENT)

    doomed.kill()
    middle.wait_until_asked(2)
    middle.let_go()

    [report] = reporters(workers.finish(others))
    assert_whole(report, halves)


def test_a_host_that_a_killed_worker_was_asking_is_free_again(site, elsewhere, workers):
    site.page(links=[elsewhere.serve("/a"), elsewhere.serve("/b")])
    with Held(elsewhere, "/a") as held:
        [doomed] = workers.start(site, worker_timeout=2, host_delay=0.1, **PATIENT)
        held.wait_until_asked()
        other = workers.start(site, host_delay=0.1, **PATIENT)
        doomed.kill()

    assert len(workers.finish(other)[0].urls("ok")) == 3


@pytest.mark.parametrize("wakes_after_the_end", [False, True])
def test_a_worker_that_froze_is_told_so_and_changes_nothing(halves, middle, workers, wakes_after_the_end):
    [frozen] = workers.start(halves, worker_timeout=2, **PATIENT)
    first_half_is_stored(workers, middle)
    other = workers.start(halves, **PATIENT)

    frozen.send_signal(signal.SIGSTOP)
    middle.wait_until_asked(2)
    if wakes_after_the_end:
        middle.let_go()
        wait_until(lambda: other[0].poll() is not None)
    frozen.send_signal(signal.SIGCONT)

    assert "the others have taken over" in workers.finish([frozen])[0].error
    middle.let_go()
    assert_whole(workers.finish(other)[0], halves)


def test_a_frozen_worker_loses_its_hold_on_postgresql(halves, middle, workers, postgres):
    settings = {"db": postgres.new_database(), "worker_timeout": 1, **PATIENT}
    [frozen] = workers.start(halves, **settings)
    first_half_is_stored(workers, middle)
    frozen.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    middle.let_go()

    assert_whole(workers.terminal.check(halves, redis=workers.redis.url, resume=True, **settings), halves)


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGTERM])
def test_a_reporter_that_freezes_or_is_cancelled_leaves_the_report_to_another(
    web, site, elsewhere, workers, fate
):
    site.page(links=[elsewhere.url("/dead")])
    archive = Wayback(web.server("archive.test"))
    asked, free = Event(), Event()
    archive.index_fault = lambda _: (asked.set(), free.wait(60), as_json([]))[-1]
    with mail_server() as inbox:
        mail = {"smtp": f"smtp://127.0.0.1:{inbox.port}", "maintainer": "admin@site.test", "remind_after": 0}
        with Held(site, "/"):
            processes = workers.start(site, 2, worker_timeout=2, archive=archive.base, **mail)
        assert asked.wait(60)
        first = reporter_among(processes, workers)
        first.send_signal(fate)
        wait_until(lambda: len(archive.asked) == 2)
        free.set()
        [report] = workers.finish([each for each in processes if each is not first])
        first.send_signal(signal.SIGCONT)

        assert "worker" in workers.finish([first])[0].error
    assert report.summary["complete"] and inbox.recipients == ["admin@site.test"]


def test_the_last_living_worker_reports_when_it_is_cancelled(halves, middle, workers):
    killed, last = workers.start(halves, 2, worker_timeout=2, **PATIENT)
    first_half_is_stored(workers, middle)

    killed.kill()
    last.send_signal(signal.SIGTERM)

    assert workers.finish([last])[0].summary["ending"] == "interrupted"


def test_what_a_killed_worker_leaves_in_redis_expires(halves, middle, workers):
    [only] = workers.start(halves, worker_timeout=600, **PATIENT)
    middle.wait_until_asked()
    only.kill()

    client = workers.redis.client
    assert client.keys("*:claims") and -1 not in map(client.ttl, client.keys("*"))


def test_when_the_reporter_is_killed_another_reports(halves, workers, terminal):
    with mail_server() as inbox, terminal.database() as database:
        settings = {"smtp": f"smtp://127.0.0.1:{inbox.port}", "maintainer": "admin@site.test"}
        with database.lock(halves.name):
            with Held(halves, "/"):
                processes = workers.start(halves, 2, worker_timeout=2, **settings)
            first = reporter_among(processes, workers)
            first.kill()
        [report] = reporters(workers.finish([each for each in processes if each is not first]))

    assert_whole(report, halves, asked_twice=())
    assert inbox.recipients == ["admin@site.test"]


def test_an_interrupted_worker_hands_back_its_work_and_the_last_one_reports(halves, middle, workers):
    [first] = workers.start(halves, worker_timeout=600, **PATIENT)
    first_half_is_stored(workers, middle)
    [second] = workers.start(halves, **PATIENT)

    first.send_signal(signal.SIGINT)
    assert "handed back" in workers.finish([first])[0].error
    middle.wait_until_asked(2)
    second.send_signal(signal.SIGINT)

    [partial] = workers.finish([second])
    assert (partial.status, partial.summary["ending"]) == (2, "interrupted")
    assert partial.urls("pending") == {halves.url("/middle")}


def test_max_time_ends_the_run_for_all(halves, middle, workers):
    runs = workers.finish(workers.start(halves, 2, max_time=4, **PATIENT))

    [report] = reporters(runs)
    assert (report.summary["ending"], [run.status for run in runs]) == ("max_time", [1, 1])


def test_a_site_that_goes_down_stops_all_and_blames_no_link(halves, middle, workers):
    processes = workers.start(halves, retries=1, **PATIENT)
    first_half_is_stored(workers, middle)
    processes += workers.start(halves, retries=1, **PATIENT)

    halves.close()

    runs = workers.finish(processes)
    assert all("the site stopped answering" in run.error for run in runs)
    assert runs[0].urls("broken") == {halves.url("/dead")}


@pytest.mark.parametrize("lost", ["redis", "db"])
@pytest.mark.parametrize("kind_of_database", ["postgresql"], indirect=True)
def test_without_a_server_all_stop_and_resume_finishes(halves, middle, workers, postgres, lost):
    server = workers.redis if lost == "redis" else postgres
    processes = workers.start(halves, 2, **PATIENT)
    first_half_is_stored(workers, middle)

    server.stop()
    try:
        runs = workers.finish(processes)
    finally:
        server.start()

    for run in runs:
        assert run.error.startswith(f"linkspider: {lost}: cannot use ") and "resume=true" in run.error
        assert PASSWORD not in run.stderr and not run.records
    processes = workers.start(halves, 2, resume=True, **PATIENT)
    middle.let_go()
    [report] = reporters(workers.finish(processes))
    assert_whole(report, halves)


def test_a_redis_that_was_emptied_does_not_pass_for_a_finished_crawl(halves, middle, workers, check):
    processes = workers.start(halves, **PATIENT)
    first_half_is_stored(workers, middle)

    workers.redis.client.flushall()

    assert "no longer holds this run" in workers.finish(processes)[0].error
    middle.let_go()
    assert_whole(check(halves, resume=True), halves)


def test_nothing_from_redis_is_unpickled(halves, middle, workers, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    processes = workers.start(halves, **PATIENT)
    first_half_is_stored(workers, middle)

    workers.redis.client.rpush(*workers.redis.client.keys("*:news"), b"1 " + pickle.dumps(Trap(), 0))

    assert "redis: " in workers.finish(processes)[0].error
    assert not (tmp_path / "sprung").exists()


def test_workers_that_do_not_belong_together_are_turned_away(halves, middle, workers):
    processes = workers.start(halves, **PATIENT)
    middle.wait_until_asked()
    shared = {"redis": workers.redis.url, **PATIENT}

    assert "have another deep;" in workers.terminal.check(halves, deep=True, **shared).error
    assert "all need the same database" in workers.terminal.check(halves, db="own.db", **shared).error
    middle.let_go()
    assert_whole(workers.finish(processes)[0], halves, asked_twice=())


def test_a_run_id_names_one_run(halves, workers, check):
    named = {"redis": workers.redis.url, "run_id": "monday"}
    check(halves, **named)
    halves.seen.clear()

    straggler = check(halves, **named)
    assert straggler.status == 1 and "monday has ended already" in straggler.stderr
    workers.redis.client.flushall()
    assert "monday is taken" in check(halves, **named).error
    assert not halves.seen
    assert_whole(check(halves, redis=workers.redis.url, run_id="tuesday"), halves, asked_twice=())


def test_a_redis_that_cannot_be_used_is_named_before_the_crawl(site, redis, check):
    wrong = check(site, redis=redis.url.replace(PASSWORD, "guessed"))
    redis.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")

    assert f"redis: cannot use redis://127.0.0.1:{redis.port}/0" in wrong.error
    assert "guessed" not in wrong.stderr
    assert "noeviction" in check(site, redis=redis.url).error
    assert not site.seen
