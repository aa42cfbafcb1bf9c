"""With `changed_only`, a repeat run requests what has changed, and reports what a full run would."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime
from zlib import crc32

import pytest

from linkspider.core.extract.sitemap import parse_sitemap
from linkspider.core.history.health import DAY, HOUR
from linkspider.core.history.lastmods import is_weekly_check_due, vouches_for
from support.databases import revert_to
from support.running import date_on
from support.web import Reply, html
from support.workers import reporting_runs

LONG_AGO = "2015-03-04T05:06:07Z"
QUIET = {"changed_only": True, "due_only": True}


def publish(site, lastmods):
    entries = "".join(
        f"<url><lastmod>{lastmod}</lastmod><loc>{site.url(path)}</loc></url>"
        for path, lastmod in lastmods.items()
    )
    site.serve("/robots.txt", Reply(body=f"Sitemap: {site.url('/map.xml')}", type="text/plain"))
    site.serve("/map.xml", Reply(body=f"<urlset>{entries}</urlset>", type="application/xml"))


def requested(site):
    """Return the paths that were requested since the last call."""
    paths = set(site.paths())
    site.seen.clear()
    return paths


def outputs(run):
    summary = {key: run.summary[key] for key in ("pages", "counts", "new", "mended", "only_in_sitemap")}
    return run.status, run.text("links.jsonl"), run.text("broken.csv"), summary


@pytest.mark.both_databases
def test_a_quiet_night_requests_and_writes_little(site, elsewhere, terminal):
    pages = [f"/p{n}" for n in range(20)] + ["/" + "long" * 400]
    links = ["/p0#here", "/p1#lost", "/dead", "/a.png", "mailto:a@site.test", elsewhere.serve("/paper")]
    for path in [*pages, "/left", "/today"]:
        site.page(path, '<p id="here">', links=links)
    site.page(links=["/left"])
    site.serve("/a.png")
    lastmods = dict.fromkeys(pages, LONG_AGO) | {"/today": date_on(0)}
    publish(site, lastmods | {"/left": LONG_AGO})
    terminal.check(site)
    publish(site, lastmods)
    terminal.check(site, **QUIET)
    assert requested(site) >= set(pages)
    elsewhere.seen.clear()

    quiet = terminal.check(site, **QUIET)

    always = {"/", "/map.xml", "/dead", "/p1", "/left", "/today"}
    assert (requested(site), elsewhere.seen) == (always, [])
    assert terminal.query("SELECT url FROM pages WHERE run_id = 3") == []
    assert terminal.query("SELECT count(*) FROM links WHERE run_id = 3") == [(len(always),)]
    assert quiet.summary["from_earlier_runs"] == {"pages": 20, "links": 2}
    assert "taken from earlier runs (changed_only): 20 pages" in quiet.stdout
    assert outputs(quiet) == outputs(terminal.check(site, conditional=False))


def test_workers_reuse_stored_pages_and_leave_them_to_a_later_run(site, elsewhere, terminal, workers):
    pages = [f"/p{n}" for n in range(20)]
    site.page()
    for path in pages:
        site.page(path, links=["/dead", "/p0#lost", elsewhere.serve("/paper")])
    publish(site, dict.fromkeys(pages, LONG_AGO))
    first = terminal.check(site, **QUIET)

    [shared] = reporting_runs(workers.check(site, 2, **QUIET))
    later = terminal.check(site, **QUIET)

    assert outputs(first) == outputs(shared) == outputs(later)
    assert terminal.query("SELECT DISTINCT run_id FROM pages") == [(1,)]
    assert [run.summary["from_earlier_runs"]["pages"] for run in (shared, later)] == [0, 19]


def test_a_wrong_lastmod_is_found_by_the_weekly_request_and_no_longer_trusted(site, terminal):
    pages = [f"/p{n}" for n in range(60)]
    site.page()
    for path in pages:
        site.page(path, "<p>Read at 10:15")
    publish(site, dict.fromkeys(pages, LONG_AGO))
    terminal.check(site, **QUIET)
    for path in pages:
        site.page(path, "<p>Read at 11:30")
    requested(site)

    terminal.check(site, day=2, **QUIET)
    assert 0 < len(requested(site) & set(pages)) < 40

    for path in pages:
        site.page(path, links=["/dead"])
    for day in (4, 4.1):
        run = terminal.check(site, day=day, language="de", **QUIET)
        assert requested(site) >= set(pages)
        assert len(run[site.url("/dead")].parents) == len(pages)
        assert "the sitemap's dates have proved wrong" in run.stdout
    assert "kein Verlass" in run.text("index.html")


def test_stored_pages_do_not_hide_a_login_that_has_expired(site, terminal):
    pages = [f"/p{n}" for n in range(60)]
    settings = QUIET | {"cookie": "session=1"}
    site.page()
    for path in pages:
        site.page(path)
    publish(site, dict.fromkeys(pages, LONG_AGO))
    terminal.check(site, **settings)
    for path in pages:
        site.serve(path, 401)

    run = terminal.check(site, day=2, **settings)

    full = terminal.check(site, day=2, db="full.db", out="full", **settings)
    assert run.status == full.status == 2
    assert "login" in run.stdout + run.stderr
    assert terminal.query("SELECT url FROM wrong_lastmods") == []


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("Authorization", {"auth": "ann:secret"}, {"auth": "ben:secret"}),
        ("Cookie", {"cookie": "language=en"}, {"cookie": "language=de"}),
        ("X-Edition", {"headers": {"X-Edition": "north"}}, {"headers": {"X-Edition": "south"}}),
    ],
)
def test_what_was_checked_with_another_login_is_requested(site, terminal, header, first, second):
    site.page(links=[site.serve("/a.png")])
    site.serve("/a", lambda request: html(links=[f"/dead{crc32(request.headers[header].encode())}"]))
    publish(site, {"/a": LONG_AGO})

    runs = (terminal.check(site, **QUIET, **login) for login in (first, second, second))
    broken, reused = zip(
        *((run.urls("broken"), run.summary["from_earlier_runs"]) for run in runs), strict=True
    )

    assert broken[0] != broken[1] == broken[2]
    assert [(each["pages"], each["links"]) for each in reused] == [(0, 0), (0, 0), (1, 1)]
    assert terminal.query("SELECT url FROM wrong_lastmods") == []


@pytest.mark.both_databases
@pytest.mark.parametrize("revision", ["0005", "0012"])
def test_a_run_from_before_revision_0013_is_kept_but_its_login_is_unknown(site, terminal, revision):
    site.page(links=[site.serve("/a.png"), "/dead"])
    terminal.check(site)
    revert_to(terminal, revision)

    summaries = [terminal.check(site, **QUIET).summary for _ in range(2)]

    assert [(each["from_earlier_runs"]["links"], each["new"]) for each in summaries] == [(0, []), (1, [])]
    assert terminal.query("SELECT login_digest FROM runs ORDER BY id") == [(None,), ("",), ("",)]


def test_a_page_that_stood_beside_an_unrequested_one_is_not_where_that_moved(site, terminal):
    text = " ".join(f"word{n}" for n in range(200))
    site.page(links=["/old"])
    site.page("/old", text, title="Harbour")
    publish(site, {"/old": LONG_AGO})
    terminal.check(site, **QUIET)
    site.page("/twin", text, title="Harbour")
    publish(site, {"/old": LONG_AGO, "/twin": LONG_AGO})
    terminal.check(site, **QUIET)
    site.serve("/old", 404)
    publish(site, {"/twin": LONG_AGO})

    assert terminal.check(site, **QUIET).summary["found"]["confirmed"] == 0


@dataclass
class ChangingSite:
    """A site of random pages that changes at random, and whose sitemap tells the truth."""

    server: object
    rng: random.Random
    lastmods: dict = field(default_factory=dict)
    edits: int = 0
    paths = tuple(f"/p{n}" for n in range(30))

    def change(self, paths):
        for path in paths:
            self.edits += 1
            self.lastmods[path] = f"2015-03-04T05:06:07.{self.edits:06}Z"
            kind = self.rng.choice(["page"] * 6 + ["unlisted", "deleted", "moved", "error"])
            if kind in ("page", "unlisted"):
                links = [
                    self.rng.choice(self.paths) + self.rng.choice(["#a", "#b", *[""] * 10]) for _ in range(4)
                ] + [f"/dead{self.rng.randrange(20)}"]
                author = f'<meta name="author" content="{self.rng.choice("ab")}@site.test">'
                body = f'<p id="{self.rng.choice("ab")}">'
                self.server.serve(path, html(body, f"Edit {self.edits}", links, author))
            elif kind == "moved":
                self.server.serve(path, Reply(301, headers={"Location": "/"}))
            else:
                self.server.serve(path, 404 if kind == "deleted" else 403)
            if kind == "unlisted" or (kind != "page" and self.rng.random() < 0.5):
                del self.lastmods[path]
        publish(self.server, self.lastmods)


@pytest.mark.both_databases
def test_the_outputs_equal_a_full_runs_after_random_changes(site, terminal, kind_of_database):
    rng = random.Random(kind_of_database)
    changing = ChangingSite(site, rng)
    site.page(links=changing.paths[:3])
    changing.change(changing.paths)
    recalled = 0

    for day in range(4):
        full = terminal.check(site, day=day, conditional=False, db="full.db", out="full")
        if day % 2:
            assert not terminal.check(site, day=day, max_links=rng.randrange(2, 9), **QUIET).summary[
                "complete"
            ]
        run = terminal.check(site, day=day, resume=day == 3, **QUIET)

        assert outputs(run)[:3] == outputs(full)[:3]
        assert run.summary["only_in_sitemap"] == full.summary["only_in_sitemap"]
        recalled += run.summary["from_earlier_runs"]["pages"]
        changing.change(rng.sample(changing.paths, 6))
    assert recalled > 15


def test_each_page_is_requested_every_week_and_each_night_gets_a_seventh():
    rng, start = random.Random(1), 1.8e9
    checked = {f"https://site.test/page{n}": (0, start) for n in range(1400)}
    for night in range(1, 30):
        now = start + night * DAY + rng.uniform(-HOUR, HOUR)
        due = [url for url, (_, at) in checked.items() if is_weekly_check_due(url, at, now)]
        checked |= dict.fromkeys(due, (night, now))

        assert 130 < len(due) < 280
        assert all(night - last < 7 for last, _ in checked.values())
    assert is_weekly_check_due("https://site.test/", start + 1, start)


@pytest.mark.parametrize(
    ("lastmod", "is_trusted"),
    [
        ("2026-05-10T11:59:59Z", True),
        ("2026-05-10T13:30+02:00", True),
        ("2026-05-10T12:00:30Z", False),  # during the run
        ("2026-05-10", False),
        ("2026-05-10T00:00:00+00:00", False),
        ("2026-05-09", False),  # it may have been that day somewhere
        ("2026-05-08", True),
        ("2026-05", False),
        ("2025", True),
        ("2026-13-45", False),
        ("yesterday", False),
    ],
)
def test_a_lastmod_vouches_only_for_a_page_read_after_its_time(lastmod, is_trusted):
    noon = datetime(2026, 5, 10, 12, tzinfo=UTC).timestamp()

    assert vouches_for(lastmod, noon, noon + 60) == is_trusted


def test_each_lastmod_belongs_to_its_own_page():
    body = b"""<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:i="i">
        <url><loc>/a</loc><i:image><i:loc>/a.png</i:loc></i:image><lastmod> 2020 </lastmod></url>
        <url><loc>/b</loc></url><url><lastmod>2021</lastmod></url><url><loc>/c</loc><lastmod/></url>
        <url><lastmod>2019</lastmod><loc>/a</loc></url><url><loc>/cut</loc>"""

    sitemap = parse_sitemap(body, "http://s.test/map.xml")

    assert sitemap.lastmods == {"http://s.test/a": "2020"}
    assert [link.url[13:] for link in sitemap.links] == ["/a", "/a.png", "/b", "/c", "/cut"]
