"""When a finding is mailed, over several runs."""

import shutil
import time

import pytest

from linkspider.report.folder import lock_folder
from support.running import text_of, wait_until
from support.smtp import mail_server
from support.web import html
from support.workers import Held

ADMIN, AUTHOR = "admin@site.test", "author@site.test"


@pytest.fixture
def inbox():
    with mail_server() as received:
        yield received


@pytest.fixture
def nightly(site, check, inbox):
    """Runs a check, and gives the texts of the mails that arrived, by recipient."""

    def run(day, **settings):
        inbox.received.clear()
        check(site, day=day, maintainer=ADMIN, smtp=f"smtp://127.0.0.1:{inbox.port}", **settings)
        return {to: f"{mail['Subject']}\n{text_of(mail)}" for [to], mail in inbox.received}

    return run


def test_a_finding_is_mailed_once_then_as_a_reminder_and_again_if_it_breaks_anew(site, nightly):
    site.page(links=["/first"])
    assert "/first" in nightly(0)[ADMIN]
    site.page(links=["/first", "/second"])

    news = nightly(1)[ADMIN]

    assert "/second" in news and "/first" not in news and "1 link from earlier mails" in news
    assert nightly(2, remind_after=7) == {}
    assert nightly(8, remind_after=7)[ADMIN].startswith("Reminder: 2 broken links")
    site.serve("/first", [200, 404])
    assert nightly(9) == {}
    assert nightly(10)[ADMIN].startswith("1 broken link")


def test_it_counts_as_told_only_for_whom_the_server_accepted(site, nightly, inbox):
    site.page(head=f'<meta name="author" content="{AUTHOR}">', links=["/dead"])
    inbox.refuses = {AUTHOR}
    assert list(nightly(0)) == [ADMIN]
    inbox.refuses = set()

    assert list(nightly(1)) == [AUTHOR]


@pytest.mark.parametrize("with_database", [True, False])
def test_mails_sent_by_hand_count_as_told(site, terminal, nightly, inbox, with_database):
    site.page(links=["/dead"])
    terminal.check(site, maintainer=ADMIN, db="own.db", out="first")
    terminal.run(
        "mail", "first", "--smtp", f"smtp://127.0.0.1:{inbox.port}", *["--db", "own.db"] * with_database
    )
    assert inbox.recipients == [ADMIN]
    if with_database:
        shutil.rmtree(terminal.folder / "first")

    assert nightly(1, db="own.db") == {}


def test_an_offsite_failure_that_often_passes_is_mailed_on_its_second_day(site, elsewhere, nightly):
    passing = elsewhere.serve("/busy", 503)
    site.page(links=[passing, elsewhere.url("/dead"), site.serve("/ours", 500)])

    first = nightly(0)[ADMIN]

    assert passing not in first and "/dead" in first and "/ours" in first
    assert nightly(0) == {}
    assert passing in nightly(1)[ADMIN]


def test_offsite_findings_can_wait_until_they_are_dead(site, elsewhere, nightly):
    site.page(links=[elsewhere.url("/dead"), "/ours"])

    mails = [nightly(day, wait_until_dead=True).get(ADMIN, "") for day in (0, 4, 9)]

    assert [("/ours" in mail, "/dead" in mail) for mail in mails] == [
        (True, False),
        (False, False),
        (False, True),
    ]


def test_a_link_in_a_template_is_no_news_to_a_partial_run(site, nightly):
    site.page(links=["/dead", *(site.page(f"/{n}", links=["/dead"]) for n in range(30))])

    assert (list(nightly(0)), nightly(1, max_links=12)) == ([ADMIN], {})


@pytest.mark.both_databases
def test_runs_of_one_site_at_the_same_time_send_one_mail(site, terminal, inbox):
    site.page(links=["/dead"])
    settings = {"maintainer": ADMIN, "smtp": f"smtp://127.0.0.1:{inbox.port}"}

    for process in [terminal.start_check(site, **settings) for _ in range(3)]:
        assert terminal.finish(process).status == 1

    assert inbox.recipients == [ADMIN]


@pytest.mark.both_databases
def test_runs_that_wait_for_their_turn_to_report_keep_their_findings(site, terminal):
    site.page(links=["/dead"])
    with (
        terminal.database() as database,
        database.lock(site.name),
    ):
        runs = []
        for number in range(3):
            runs.append(terminal.start_check(site, out=f"out{number}"))
            wait_until(lambda: site.methods("/dead").count("GET") == len(runs))
            time.sleep(0.5)

    assert [terminal.finish(run).status for run in runs] == [1, 1, 1]


def test_runs_with_different_databases_take_turns_at_one_report_folder(site, terminal):
    site.page(links=["/dead"])
    with lock_folder(terminal.folder / "out"):
        runs = [terminal.start_check(site, db=f"{number}.db") for number in range(2)]
        wait_until(lambda: site.methods("/dead").count("GET") == 2)
        time.sleep(1)
        assert not list((terminal.folder / "out").iterdir())

    assert [terminal.finish(run).urls("broken") for run in runs] == [{site.url("/dead")}] * 2


@pytest.mark.parametrize("folder", ["out", "own"])
def test_a_run_that_was_overtaken_undoes_nothing(site, terminal, nightly, inbox, folder):
    site.page(links=["/a", site.page("/b"), site.page("/slow")])
    settings = {"maintainer": ADMIN, "smtp": f"smtp://127.0.0.1:{inbox.port}"}
    with Held(site, "/slow"):
        first = terminal.start_check(site, timeout=100, out=folder, **settings)
        wait_until(lambda: all(map(site.methods, ("/a", "/b", "/slow"))))
        del site.holds["/slow"]
        site.page("/a")
        site.serve("/b", 404)
        second = terminal.check(site, resume=True, **settings)

    overtaken = terminal.finish(first, folder)

    assert "still at work on the last run" in second.stderr and "began later" in overtaken.stdout
    assert overtaken.urls("broken") == {site.url("/b" if folder == "out" else "/a")}
    assert (overtaken.status, overtaken.summary["mended"]) == (1, [])
    assert inbox.recipients == [ADMIN] and not nightly(0)


@pytest.mark.parametrize("narrower", [{"max_depth": 1}, {"cookie": None}, {"pins": '{"/in": "permalive"}'}])
def test_a_narrower_run_overtakes_no_other(site, terminal, inbox, narrower):
    site.page(
        links=[site.serve("/in", lambda request: html(links=["/slow"] * ("Cookie" in request.headers)))]
    )
    site.page("/slow", links=["/dead"])
    settings = {"maintainer": ADMIN, "smtp": f"smtp://127.0.0.1:{inbox.port}", "cookie": "a=b"}
    with Held(site, "/slow") as slow:
        first = terminal.start_check(site, timeout=100, **settings)
        slow.wait_until_asked()
        assert terminal.check(site, **settings | narrower).status == 0

    assert terminal.finish(first).urls("broken") == {site.url("/dead")}
    assert inbox.recipients == [ADMIN]
