"""A repeat run downloads only the pages that have changed, and reports what a full run would."""

import shutil
from dataclasses import replace
from zlib import crc32

import pytest

from support.running import PROJECT
from support.web import Reply, html, redirect

LONG_AGO = "Wed, 04 Mar 2015 05:06:07 GMT"


def with_validator(reply, by="ETag", **headers):
    value = f'W/"{crc32(reply.body.encode())}"' if by == "ETag" else LONG_AGO
    condition = "If-None-Match" if by == "ETag" else "If-Modified-Since"
    full = replace(reply, headers={by: value} | headers)
    return lambda request: Reply(304, type=None) if request.headers[condition] == value else full


def not_modified_paths(run):
    lines = (line.split() for line in run.text("LinkTest.log").splitlines())
    return sorted("/" + url.split("/", 3)[3] for *_, url, status in lines if status == "304")


def report_contents(run):
    return run.text("links.jsonl"), run.text("broken.csv"), run.summary["pages"], run.summary["counts"]


@pytest.mark.both_databases
def test_the_report_equals_that_of_a_full_run(site, check):
    author = '<meta name="author" content="ann@site.test"><link rel="stylesheet" href="/a.css">'
    links = [
        "/a#here",
        "/a#nowhere",
        "/old",
        "/changing",
        "/missing",
        "/login",
        "/secret",
        "/private",
        "/fading",
    ]
    site.serve("/", with_validator(html(links=links)))
    site.serve(
        "/a", with_validator(html('<p id="here">See <a href="/dead">this</a>', head=author), "Last-Modified")
    )
    site.serve("/a.css", with_validator(Reply(body="p { background: url(/gone.png) }", type="text/css")))
    site.serve("/old", redirect("/new", 301))
    site.serve("/new", with_validator(html(links=["/dead", "#lost"])))
    site.serve("/changing", with_validator(html(links=["/first"])))
    site.serve("/fading", with_validator(html()))
    site.serve("/login", with_validator(html('<input type="password">', "Log in")))
    site.serve("/secret", redirect("/login"))
    site.serve("/private", with_validator(html(), **{"Cache-Control": "no-store"}))
    site.otherwise = with_validator(html("<h1>Page not found</h1>"))
    check(site)
    site.serve("/changing", with_validator(html(links=["/second"])))
    site.serve("/fading", 410)

    results = []
    for conditional in (True, True, False):
        run = check(site, conditional=conditional, maintainer="root@site.test")
        results.append((not_modified_paths(run), report_contents(run)))

    (second, repeated), (third, again), (none, full) = results
    assert repeated == again == full and "ann@site.test" in full[1]
    assert (second, none) == (["/", "/a", "/a.css", "/new"], [])
    assert third == sorted([*second, "/changing"])


@pytest.mark.parametrize("first", [{"ignore_selectors": ["nav"]}, {"include": ["/nothing"]}])
def test_links_that_earlier_settings_excluded_are_found(site, check, first):
    site.serve("/", with_validator(html(links=["/a"])))
    site.serve("/a", with_validator(html('<nav><a href="/dead">x</a></nav>')))
    assert not check(site, **first).urls("broken")

    assert check(site).urls("broken") == {site.url("/dead")}


def test_stored_links_are_not_reused_after_the_extractor_changes(site, check, terminal):
    site.serve("/", with_validator(html(links=["/a"])))
    site.serve("/a", with_validator(html('<a href="/dead">x</a>')))
    # `python -m` imports from the working folder first. This copy of the package finds no link on /a.
    package = shutil.copytree(PROJECT / "linkspider", terminal.folder / "older/linkspider")
    with (package / "core/extract/html.py").open("a") as source:
        source.write(
            "\n_parse_html = parse_html\n"
            "parse_html = lambda data, *rest: _parse_html(data.replace(b'href=\"/dead\"', b''), *rest)\n"
        )
    places = {"db": terminal.folder / "links.db", "out": terminal.folder / "out"}
    assert not check(site, popen={"cwd": package.parent}, **places).urls("broken")

    run = check(site, **places)

    assert (run.urls("broken"), not_modified_paths(run)) == ({site.url("/dead")}, [])


def test_a_304_to_an_unconditional_request_is_unsure(site, check):
    site.page(links=[site.serve("/odd", 304)])

    assert check(site)[site.url("/odd")].verdict == "unsure"


def test_last_modified_is_not_used_for_a_page_that_varies_with_configured_headers(site, check):
    def page(request):
        reply = html(links=[f"/dead-{request.headers['Accept-Language']}"])
        return with_validator(reply, "Last-Modified", Vary="Accept-Language")(request)

    site.serve("/", page)
    check(site, headers={"Accept-Language": "en"})

    assert check(site, headers={"Accept-Language": "de"}).urls("broken") == {site.url("/dead-de")}
