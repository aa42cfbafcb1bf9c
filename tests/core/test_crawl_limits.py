"""Each limit stops its crawler trap or oversized response, and the report says so."""

import gzip
import re
from datetime import UTC, datetime

import pytest

from support.web import Reply, endless, html, redirect


@pytest.fixture(scope="module")
def crawl(module_web, module_terminal):
    site = module_web.server()

    def trap(request):
        if month := re.fullmatch(r"/calendar/(\d+)-(\d+)", request.path):
            after = int(month[1]) * 12 + int(month[2])
            return html(request.path, links=[f"/calendar/{after // 12}-{after % 12 + 1:02}"])
        if request.path.startswith("/loop/"):
            return html(request.path, links=["again/"])
        if number := re.fullmatch(r"(/chain/|/list\?n=)(\d+)", request.path):
            return html(request.path, links=[f"{number[1]}{int(number[2]) + 1}"])
        if number := re.fullmatch(r"/hop/(\d+)", request.path):
            return redirect(f"/hop/{int(number[1]) + 1}")
        return 404

    site.otherwise = trap
    bomb = gzip.compress(b" " * 50_000_000)
    site.page(
        head='<link rel="sitemap" href="/bomb.xml.gz">',
        links=[
            site.serve("/large", Reply(body=" " * 300_000)),
            site.serve("/bomb", Reply(body=bomb, headers={"Content-Encoding": "gzip"})),
            site.serve("/bomb.xml.gz", Reply(body=bomb, type="application/gzip")),
            site.serve("/flood", endless(b"<p>" * 10_000)),
            site.serve("/drip", endless(b"<p>", pause=0.1)),
            *("/" + "x" * 600, "/loop/", "/chain/0", "/list?n=0", "/hop/0"),
            f"/calendar/{datetime.now(UTC).year}-01",
        ],
    )
    limits = {"max_page_size": 200_000, "max_url_length": 500, "max_depth": 100, "max_variants": 10}
    return site, module_terminal.check(site, timeout=3, max_redirects=5, **limits)


@pytest.mark.parametrize(
    ("start_of_path", "reason"),
    [
        *((path, "too-large") for path in ("/large", "/bomb", "/bomb.xml.gz", "/flood")),
        ("/drip", "timeout"),
        ("/xxx", "url-too-long"),
        ("/loop/again/", "repeating-path"),
        ("/chain/100", "too-deep"),
        ("/list?n=10", "too-many-variants"),
        ("/hop/0", "redirect-limit"),
        ("/calendar/", "endless-calendar"),
    ],
)
def test_each_trap_is_stopped_by_its_limit(crawl, start_of_path, reason):
    site, report = crawl
    stopped = [
        each
        for each in report.records
        if each.url.startswith(site.url(start_of_path)) and each.reason != "ok"
    ]

    assert {record.reason for record in stopped} == {reason}
    assert stopped[0].url in report.text("index.html")


def test_the_run_finishes_and_its_summary_names_the_limits(crawl):
    _, report = crawl

    assert report.summary["complete"]
    assert "Limits reached: too large (4)" in report.stdout


def test_an_old_archive_is_not_an_endless_calendar(site, check):
    site.page(links=[site.page(f"/archive/{year}-01") for year in (1901, 1950, 2099)])

    assert not check(site).urls("ignored")


@pytest.mark.parametrize(
    ("page", "dead"), [("/item/1950-1", "/item/1951-1"), ("/rfc/2616-10", "/rfc/2617-10")]
)
def test_numbers_that_look_like_dates_are_not_a_calendar(site, check, page, dead):
    site.page(links=[site.page(page, links=[dead])])

    assert check(site).urls("broken") == {site.url(dead)}
