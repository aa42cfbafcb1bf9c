"""A section whose pages only repeat without end is stopped, and one that merely looks alike is not."""

import re
import time
from collections import Counter
from datetime import date, timedelta
from hashlib import sha1
from random import Random
from string import ascii_lowercase

from support.web import Reply, html
from support.workers import reporting_runs

RANDOM = Random(1)
LAST = 150  # more pages than a section needs to be tested


def next_days(path):
    try:
        day = date.fromisoformat(path[-10:])
    except ValueError:  # the crawler makes up a date to test the section; a calendar then shows today
        day = date.today()
    return [f"/days/{day + timedelta(days)}" for days in (-1, 1)]


def token():
    return RANDOM.randbytes(8).hex()


def number(path):
    return int(re.findall(r"-?\d+", path)[-1])


# For each section, its first path and the links of any of its pages.
ENDLESS = {
    # In lower case, because the rule for session ids may be the first to stop tokens in mixed case.
    "path": (
        "/path/a",
        lambda _: [f"/path/{''.join(RANDOM.choices(ascii_lowercase, k=7))}" for _ in range(3)],
    ),
    "query": ("/query/?v=a", lambda _: [f"/query/?v={''.join(RANDOM.choices(ascii_lowercase, k=7))}"]),
    "hash": ("/hash/a", lambda path: [f"/hash/{sha1(path.encode()).hexdigest()}"]),
    "pager": ("/pager/?page=1", lambda path: [f"/pager/?page={number(path) + n}" for n in (-1, 1)]),
    "days": (f"/days/{date.today()}", next_days),
    "loop": ("/loop/", lambda _: ["news/", "shop/", "help/", "jobs/", "team/"]),
}


def serve_endless(site, *names):
    def respond(request):
        name = request.path.split("/")[1]
        if name not in names:
            return 404
        text = f"Welcome, visitor {len(site.seen)} at {time.time()}, request {token()}"
        return html(text, links=["/", *ENDLESS[name][1](request.path)])

    site.otherwise = respond
    site.page(links=[ENDLESS[name][0] for name in names])


def test_endless_sections_are_stopped_and_reported(site, check):
    serve_endless(site, *ENDLESS)

    report = check(site, max_links=4000)

    assert report.summary["complete"]
    stopped = [record.url for record in report.records if record.reason == "repeating-pages"]
    assert {url.split("/")[3] for url in stopped} == set(ENDLESS)
    requests = Counter(path.split("/")[1] for path in site.paths())
    assert max(requests["path"], requests["loop"]) < 700
    assert max(requests[name] for name in ("query", "hash", "pager", "days")) < 130
    assert "repeating pages (" in report.stdout
    assert not report.urls("broken")


def test_pages_that_only_look_alike_are_all_checked(site, check):
    def respond(request):
        name, n = request.path.split("/")[1], number(f"0{request.path}")
        following = f"/{name}/{n + 1}"
        onward = following if n < LAST else f"/gone/{name}"
        match name:
            case "gallery":  # any number gives a page
                image = "/gone/gallery.png" if n == LAST else f"/images/{n}.png"
                return html(f'Photo <img src="{image}">', links=[following] if n != LAST else [])
            case "articles" if n <= LAST:
                return html(f"Article {n}", links=[onward])
            case "pager":  # beyond its end, it still links back
                return html(f"Page {n}", links=[f"/pager/{max(n - 1, 1)}", onward])
            case "ring":
                return html("Member", links=[f"/ring/{n % LAST + 1}", *(["/gone/ring"] if n == LAST else [])])
            case "random":
                return html("Product", links=[onward, f"/random/{RANDOM.choice(range(1, LAST))}"])
            case "shop":  # endless, but not before its products end
                product = "/gone/shop" if n == LAST else f"/item/{min(n, LAST - 1)}"
                return html("Products", links=[product, following])
            case "session":
                n = number(request.path.partition(";")[0])
                return html(
                    "Step",
                    links=[f"/session/{n + 1};jsessionid={token()}" if n < LAST else "/gone/session"],
                )
            case "app" | "item":
                return html('<div id="root"></div>')
            case "images":
                return Reply(type="image/png")
        return 404

    site.otherwise = respond
    names = ["articles", "pager", "ring", "random", "shop", "session"]
    routes = [site.url(f"/app/{n}") for n in range(LAST)]
    site.serve("/sitemap.txt", Reply(body="\n".join(routes), type="text/plain"))
    site.serve("/robots.txt", Reply(body=f"Sitemap: {site.url('/sitemap.txt')}", type="text/plain"))
    site.page(links=[f"/{name}/1" for name in ("gallery", *names)])

    report = check(site)

    assert report.urls("broken") == {site.url(f"/gone/{name}") for name in ("gallery.png", *names)}
    assert report.urls("ok") >= set(routes)
    assert [url.split("/")[3] for url in report.urls("ignored")] == ["shop"]


def test_an_endless_section_ends_across_resumed_runs_and_stays_stopped(site, check):
    serve_endless(site, "pager", "query")

    reports = (check(site, max_links=100, resume=True) for _ in range(4))
    report = next(report for report in reports if report.summary["complete"])

    assert set(report.summary["reasons"]) == {"ok", "repeating-pages"}
    assert len([path for path in site.paths() if "pager" in path]) < 160


def test_a_link_behind_a_stopped_section_is_not_called_fixed(site, check):
    site.page(links=["/pager/?page=1"])
    for n in range(1, LAST + 1):
        site.page(f"/pager/?page={n}", links=[f"/pager/?page={n + 1}" if n < LAST else "/gone"])
    assert check(site).urls("broken") == {site.url("/gone")}

    site.otherwise = lambda request: html(links=[f"/pager/?page={number(f'0{request.path}') + 1}"])
    report = check(site)

    assert (report.urls("broken"), report.summary["mended"]) == (set(), [])


def test_workers_stop_an_endless_section(site, workers):
    serve_endless(site, "query")

    [report] = reporting_runs(workers.check(site, count=2, max_links=3000))

    assert report.summary["complete"]
    assert set(report.summary["reasons"]) == {"ok", "repeating-pages"}
