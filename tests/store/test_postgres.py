"""What is specific to PostgreSQL: credentials, server failures, and copying from SQLite."""

import os
import signal
import sys
from contextlib import contextmanager

import pytest
from sqlalchemy import select

from linkspider.store import schema
from support.console import Visitor, account, serving
from support.databases import database_at
from support.running import Terminal, wait_until
from support.servers import PASSWORD, Postgres
from support.smtp import mail_server
from support.web import closed_port, redirect
from support.workers import Held


def dump_tables(terminal):
    with terminal.database() as database, database.transaction() as connection:
        tables = schema.metadata.tables.items()
        return {name: sorted(map(repr, connection.execute(select(table)))) for name, table in tables}


def test_a_copied_history_is_complete_and_later_runs_continue_it(site, elsewhere, tmp_path, postgres):
    site.page(links=[elsewhere.url("/gone"), "/dead?" + "ü" * 2000, "/pinned"])
    before, after = Terminal(tmp_path), Terminal(tmp_path, postgres.new_database())
    before.run("state", site.url("/pinned"), "permalive")
    account(before, "add", "chief", "--role=admin")
    with mail_server() as inbox:
        settings = {"maintainer": "admin@site.test", "smtp": f"smtp://127.0.0.1:{inbox.port}"}
        for day in (-10, -5):
            before.check(site, day=day, **settings)

        copied = after.run("copy", "reports/linkspider.db")

        assert copied.status == 0 and "2 runs" in copied.stdout and PASSWORD not in copied.stdout
        assert dump_tables(after) == dump_tables(before)
        report = after.check(site, **settings)
    assert report[elsewhere.url("/gone")].state == "dead" and report.summary["new"] == []
    assert len(inbox.recipients) == 1 and "/pinned" not in site.paths()
    assert after.run("state", site.url("/pinned"), "auto").status == 0  # the audit log's IDs continue


def test_copy_accepts_an_old_schema_and_never_merges(site, tmp_path, postgres):
    terminal, old = Terminal(tmp_path, postgres.new_database()), database_at(tmp_path / "old.db", "0001")
    assert terminal.run("copy", old).status == 0
    terminal.check(site)
    before = dump_tables(terminal)

    assert "is not empty" in terminal.run("copy", old).error
    assert "there is no database" in terminal.run("copy", "typo.db").error
    assert "expected a SQLite file, then" in terminal.run("copy", old, "new.db").error
    assert dump_tables(terminal) == before and not list(tmp_path.glob("[tn]*.db"))


def test_the_password_is_in_no_output_and_no_row(site, tmp_path, postgres):
    site.page(links=["/dead"])
    terminal = Terminal(tmp_path, postgres.new_database())

    report = terminal.check(site)

    written = [path.read_text("utf-8") for path in report.folder.iterdir() if path.is_file()]
    assert PASSWORD not in str([report.stdout, report.stderr, written, dump_tables(terminal)])
    assert report.status == 1 and not list(tmp_path.rglob("*.db"))


def test_an_unusable_database_is_reported_before_the_crawl(site, check, postgres):
    good, foreign = postgres.new_database(), postgres.new_database()
    postgres.query(foreign, "CREATE TABLE pupils (name text)")
    causes = {
        good.replace(PASSWORD, f"{PASSWORD}s"): "password authentication failed",
        good.replace(str(postgres.port), str(closed_port())): "Connection refused",
        postgres.database_url("typo"): 'database "typo" does not exist',
        good.replace(PASSWORD, f"a@{PASSWORD}"): "percent-encoded",
        good.replace("postgresql", "mysql"): "postgresql://",
        f"host=127.0.0.1 password={PASSWORD}": "postgresql://",
        good.replace("://", ":/"): "postgresql://",
        good.replace("://", "//"): "postgresql://",
        good.replace(PASSWORD, f"{PASSWORD}%00"): "cannot read this URL",
        good.replace(PASSWORD, f"{PASSWORD}%ff"): "cannot read this URL",
        f"{good}?password=a&{PASSWORD}": "cannot read this URL",
        foreign: "another program",
        postgres.new_database("TEMPLATE template0 ENCODING LATIN1"): "create it with UTF8",
    }

    for url, cause in causes.items():
        error = check(site, db=url).error
        assert cause in error and PASSWORD not in error
    assert not site.seen


@pytest.mark.parametrize(
    ("driver", "flag", "extra"),
    [
        ("psycopg", "--db=postgresql://127.0.0.1/x", "postgres"),
        ("redis", "--redis=redis://127.0.0.1", "redis"),
    ],
)
def test_a_driver_is_needed_only_for_its_setting(site, tmp_path, driver, flag, extra):
    site.page()
    without = f"import sys; sys.modules['{driver}'] = None; from linkspider.cli import main; sys.exit(main())"
    terminal, program = Terminal(tmp_path), (sys.executable, "-c", without)

    assert terminal.run("check", site.url(), program=program).status == 0
    assert f"[{extra}]" in terminal.run("check", site.url(), flag, program=program).error


def test_the_console_survives_a_restart_of_the_server(tmp_path):
    with Postgres() as server:
        terminal = Terminal(tmp_path, server.new_database())
        account(terminal, "add", "chief", "--role=admin")
        with serving(terminal) as port:
            admin = Visitor(port)
            admin.log_in("chief")
            server.stop()
            meanwhile = admin.get("/audit")
            server.start()

            assert meanwhile.status == 503 and PASSWORD not in meanwhile.html
            assert [admin.get("/audit").status for _ in range(10)] == [200] * 10


@contextmanager
def frozen(*pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def test_a_server_that_freezes_ends_the_run(site, tmp_path):
    site.page(links=[site.page("/last")])
    with Postgres() as server:
        url = server.new_database()
        terminal = Terminal(tmp_path, f"{url}?connect_timeout=2")
        with Held(site, "/last") as last:
            process = terminal.start_check(site, timeout=100)
            last.wait_until_requested()
            [(backend,)] = server.query(
                url, "SELECT pid FROM pg_stat_activity WHERE application_name = 'linkspider'"
            )
            with frozen(backend, server.pid):
                last.release()
                error = terminal.finish(process).error

    assert "db: cannot use" in error and "resume=true" in error


def test_the_report_does_not_query_the_database_once_per_page(site, tmp_path):
    pages = [site.page(f"/{n}", body=f"<p id=in{n}>") for n in range(450)]
    moved = site.serve("/moved", redirect("/449"))
    links = [f"{page}#in{n}" for n, page in enumerate(pages)]
    site.page(links=[*links, "/0#in1", "/300#in0", f"{moved}#in449", f"{moved}#in0"])
    with Postgres("-F -c shared_preload_libraries=pg_stat_statements") as postgres:
        db = postgres.new_database()
        postgres.query(db, "CREATE SCHEMA own; CREATE EXTENSION pg_stat_statements SCHEMA own")

        run = Terminal(tmp_path, db).check(site)

        counting = "SELECT sum(calls) FROM own.pg_stat_statements WHERE query LIKE 'SELECT%pages.anchors%'"
        [[queries]] = postgres.query(db, counting)
    assert run.urls("broken") == set(map(site.url, ["/0#in1", "/300#in0", "/moved#in0"]))
    assert queries < 20


def test_a_freeze_while_a_long_url_is_stored_ends_the_run(site, tmp_path):
    long = "x" * 700
    site.page(links=[site.page(f"/first{long}"), site.page(f"/last{long}")])
    with Postgres() as server:
        url = server.new_database()
        terminal = Terminal(tmp_path, f"{url}?connect_timeout=2")
        with Held(site, f"/last{long}") as last:
            process = terminal.start_check(site, timeout=100)
            last.wait_until_requested()
            wait_until(lambda: server.query(url, "SELECT digest FROM long_keys"))
            list_backends = "SELECT pid FROM pg_stat_activity WHERE application_name = 'linkspider'"
            _, (second,) = server.query(url, f"{list_backends} ORDER BY backend_start")
            with frozen(second, server.pid):
                last.release()
                error = terminal.finish(process).error

    assert "db: cannot use" in error
