"""A distributed crawl: its results, its limits and its politeness across workers."""

from collections import Counter
from itertools import pairwise

import pytest

from support.running import Terminal
from support.smtp import mail_server
from support.waiting import reply_when
from support.web import Reply, closed_port, html, redirect
from support.workers import Held, reporting_runs

ADMIN = "admin@site.test"


def slow(reply, seconds=0.03):
    reply.delay = seconds
    return reply


def check_in_one_process(site, terminal, **settings):
    (folder := terminal.folder / "alone").mkdir()
    return Terminal(folder).check(site, **settings)


@pytest.fixture
def mixed_site(web, site, elsewhere):
    """A site that exercises every kind of state that workers share."""
    twin = web.server("twin.test")
    twin.serve("/robots.txt", Reply(body="User-agent: *\nDisallow: /closed", type="text/plain"))
    twin.page("/open", links=["/closed", "/dead"])
    site.twin = twin.name
    rules = f"User-agent: *\nDisallow: /private\nSitemap: {site.url('/map')}"
    site.serve("/robots.txt", Reply(body=rules, type="text/plain"))
    entries = "".join(f"<url><loc>{site.url(path)}</loc></url>" for path in ("/orphan", "/p/1"))
    site.serve("/map", Reply(body=f"<urlset>{entries}</urlset>", type="text/plain"))
    site.page("/orphan", links=["/dead"])
    site.serve("/loop/a", slow(redirect("/loop/a2"), 0.2))
    site.serve("/loop/a2", slow(redirect("/loop/a"), 0.2))
    elsewhere.serve("/0", get=200, head=405)
    elsewhere.serve("/1", redirect(site.url("/p/7"), 301))
    for n in range(60):
        links = [f"/p/{(2 * n + k) % 60}" for k in (1, 2)] + [
            f"/old/{n * 7 % 60}",
            f"/p/{n // 2}#part{n % 3}",
        ]
        links += ["/dead", f"/private/{n % 4}", "tel:1", "http://[", "/" + "a/" * 9, "/picture.png"]
        links += [elsewhere.url(f"/{n % 9}"), twin.url("/open"), "/long?" + f"{n % 2}" * 3000]
        site.serve(f"/p/{n}", slow(html('<p id="part0">', f"Page {n}", links)))
        site.serve(f"/old/{n}", redirect(f"/p/{n}", 301))
    site.serve("/picture.png", Reply(type="image/png"))
    site.serve("/", redirect("/home"))
    site.page("/home", links=["/p/0", "/home"])
    return site


@pytest.mark.both_databases
def test_three_workers_find_what_one_does_and_request_each_url_once(mixed_site, elsewhere, workers, terminal):
    settings = {"domains": [mixed_site.twin], "maintainer": ADMIN}
    with mail_server() as inbox:
        runs = workers.check(mixed_site, smtp=f"smtp://127.0.0.1:{inbox.port}", **settings)
    requests = Counter((server.name, *each[:2]) for server in (mixed_site, elsewhere) for each in server.seen)
    client_ports = {each.port for each in mixed_site.seen}
    [report] = reporting_runs(runs)
    single = check_in_one_process(mixed_site, terminal, **settings)

    assert report.records == single.records and len(single.records) > 150
    assert (
        report.summary["only_in_sitemap"] == single.summary["only_in_sitemap"] == [mixed_site.url("/orphan")]
    )
    assert set(requests.values()) == {1}
    assert len(client_ports) > 4  # a worker has two connections
    assert [run.status for run in runs] == [1, 1, 1]
    assert sum("Another worker has written" in run.stdout for run in runs) == 2
    assert inbox.recipients == [ADMIN]
    assert terminal.query("SELECT ending FROM runs") == [("finished",)]
    assert all(key.endswith(b":run") or key.count(b":") == 2 for key in workers.redis.client.keys("*"))
    assert all(workers.redis.client.ttl(key) > 0 for key in workers.redis.client.keys("*"))


def test_redirect_loops_across_workers_do_not_deadlock(site, workers):
    for n in range(12):
        site.serve(f"/{n}", slow(redirect(f"/{(n + 6) % 12}"), 0.2))
    site.page(links=[f"/{n}" for n in range(12)])

    report = workers.check(site, site_concurrency=1)[0]

    assert [record.reason for record in report.records] == ["ok"] + ["redirect-loop"] * 12


def test_host_delay_holds_across_workers_and_behind_redirects(web, site, elsewhere, workers):
    elsewhere.otherwise = Reply(delay=0.05)
    redirects = [web.server().serve("/", redirect(elsewhere.url(f"/behind/{n}"))) for n in range(5)]
    site.page(links=[site.page(f"/{n}", links=[elsewhere.url(f"/{n}"), redirects[n]]) for n in range(5)])

    report = workers.check(site, host_delay=0.2)[0]

    assert len(report.urls("ok")) == 16 and len(elsewhere.seen) >= 10
    assert min(later.at - earlier.at for earlier, later in pairwise(elsewhere.seen)) >= 0.25


def test_retry_after_received_by_one_worker_pauses_all(site, elsewhere, workers):
    elsewhere.otherwise = 200
    elsewhere.serve("/first", [Reply(429, headers={"Retry-After": "2"}), 200])
    pages = [html(links=[elsewhere.url(f"/{n}")]) for n in range(6)]
    later = [
        site.serve(f"/{n}", reply_when(lambda: workers.has_event("paused"), page))
        for n, page in enumerate(pages)
    ]
    site.page(links=[elsewhere.url("/first"), *later])

    assert workers.check(site)[0].status == 0
    assert elsewhere.seen[1].at - elsewhere.seen[0].at >= 1.95


def test_max_links_holds_across_workers_and_resume_does_the_rest(site, workers):
    site.page(links=[site.serve(f"/{n}", slow(html(links=["/"]))) for n in range(50)])

    [report] = reporting_runs(workers.check(site, max_links=20))

    assert (report.summary["ending"], len(report.urls("ok")), len(site.paths())) == ("max_links", 20, 20)
    assert len(report.urls("pending")) == 31

    resumed = workers.finish(workers.start(site, resume=True))[0]

    assert resumed.summary["complete"] and sorted(site.paths()) == sorted(set(site.paths()))
    assert len(resumed.urls("ok")) == 51


def test_max_variants_holds_across_workers(site, workers):
    site.otherwise = html()
    site.page(
        links=[site.serve(f"/{n}", slow(html(links=[f"/find?{n}", f"/find?{n + 1}"]))) for n in range(30)]
    )

    report = workers.check(site, max_variants=10)[0]

    assert sum(path.startswith("/find") for path in site.paths()) == 10
    assert report.summary["reasons"] == {"ok": 41, "too-many-variants": 21}


def test_workers_that_resume_count_the_variants_from_before_the_stop(site, workers):
    site.page(links=[site.page(f"/find?{n}") for n in range(20)])
    workers.check(site, count=1, max_variants=10, max_links=6)

    [resumed] = workers.finish(workers.start(site, max_variants=10, resume=True))

    assert resumed.summary["reasons"] == {"ok": 11, "too-many-variants": 10}


@pytest.mark.parametrize("login", [None, "user:word"])
def test_the_sites_cookies_reach_every_worker_and_cannot_be_read_in_redis(site, workers, login):
    site.otherwise = lambda request: slow(html()) if request.headers["Cookie"] == "a=seen; b=seen" else 403
    for path, name, links in (("/", "a", ["/in"]), ("/in", "b", [f"/{n}" for n in range(40)])):
        page = html(links=links)
        page.headers["Set-Cookie"] = f"{name}=seen"
        site.serve(path, page)

    with Held(site, "/39") as last:
        with Held(site, "/"):
            processes = workers.start(site, 3, site_concurrency=2, auth=login)
        last.wait_until_requested()
        [events_key] = workers.redis.client.keys("*:news")
        events = b"".join(workers.redis.client.lrange(events_key, 0, -1))

    assert len(workers.finish(processes)[0].urls("ok")) == 42
    assert events.count(b'"cookies"') == 2 and b"=seen" not in events


@pytest.mark.parametrize("cookie", ["ok=1; Path=/{n}/", "ok={n}"])
def test_cookies_of_one_name_on_several_paths_are_each_shared(site, workers, cookie):
    def guarded(n):
        pair = cookie.format(n=n).partition(";")[0]
        return lambda request: slow(html()) if pair in (request.headers["Cookie"] or "") else 404

    for n in range(12):
        front = html(links=[site.serve(f"/{n}/{k}", guarded(n)) for k in range(8)])
        front.headers["Set-Cookie"] = cookie.format(n=n)
        site.serve(f"/{n}/", front)
    site.page(links=[f"/{n}/" for n in range(12)])

    [report] = reporting_runs(workers.check(site, 2, site_concurrency=8))

    assert report.summary["reasons"] == {"ok": 109}


def test_max_links_counts_the_targets_of_redirects(site, workers):
    site.page(links=[site.serve(f"/{n}", slow(redirect(site.page(f"/{n}/"), 301))) for n in range(200)])

    workers.check(site, 4, max_links=50, site_concurrency=8)

    assert len(site.paths()) in (50, 51)


def test_host_delay_is_skipped_for_a_server_that_was_given_up_on(site, elsewhere, workers):
    port, elsewhere.otherwise = closed_port(), Reply(429, headers={"Retry-After": "1000"})
    site.page(
        links=[
            f"{origin}/{n}" for n in range(400) for origin in (f"http://down.test:{port}", elsewhere.origin)
        ]
    )

    [report] = reporting_runs(workers.check(site, retries=1, host_delay=0.3, max_time=60))

    assert report.summary["complete"] and (len(report.urls("broken")), len(report.urls("unsure"))) == (
        400,
        400,
    )
    assert report.text("LinkTest.log").count("down.test") < 40


def test_a_host_that_rate_limited_the_last_run_waits_until_the_site_is_crawled(site, elsewhere, workers):
    elsewhere.otherwise = Reply(429, headers={"Retry-After": "1000"})
    site.page(links=[elsewhere.url("/"), site.serve("/slow", slow(html(), 0.5))])
    workers.terminal.check(site)
    elsewhere.otherwise = 200

    assert workers.check(site, 2)[0][elsewhere.url("/")].verdict == "ok"
    assert elsewhere.seen[-1].at >= site.seen[-1].at + 0.5
