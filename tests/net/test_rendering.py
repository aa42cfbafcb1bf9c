"""Rendering JavaScript pages in Chromium."""

import pytest

from support.running import chromium
from support.web import Reply, redirect

SHELL = '<div id="root"></div><script src="/app.js"></script>'


def script(source):
    return Reply(body=source, type="text/javascript")


def append_html(markup):
    return f"document.body.insertAdjacentHTML('beforeend', `{markup}`);"


@pytest.fixture
def app(site):
    site.page("/", SHELL)
    site.serve("/data", Reply(body='<a href="/dead">x</a><a href="/plain">y</a><a href="#built">z</a>'))
    site.serve(
        "/app.js",
        script(
            "fetch('/data').then(r => r.text()).then(t => {"
            + append_html("${t}<p id=built><a href=#unbuilt>")
            + "})"
        ),
    )
    site.page("/plain", f"<h1>An ordinary page</h1><script>{append_html('<a href=/dead-too>x</a>')}</script>")
    return site


@pytest.mark.parametrize(("render", "dead"), [("auto", ["/dead"]), ("always", ["/dead", "/dead-too"])])
def test_links_and_anchors_that_scripts_add_are_found(app, check, render, dead):
    report = check(app, render=render, browser=chromium(), timeout=30)

    assert report.urls("broken") == {app.url(path) for path in [*dead, "/#unbuilt"]}
    assert not report.urls("unsure")
    assert app.methods("/") == ["GET"]


def test_an_unrendered_app_shell_gets_a_hint(app, check):
    assert "Set render=auto" in check(app).stdout


def test_a_missing_browser_gives_a_one_line_error(app, check):
    report = check(app, render="auto", env={"PATH": "/nowhere"})

    assert report.stderr.splitlines() == [report.error]
    assert "needs Chromium" in report.error


def test_the_browsers_requests_obey_exclude_and_allow_private(site, elsewhere, check):
    private = f"127.0.0.1:{elsewhere.port}"
    site.serve("/jump", redirect(f"http://{private}/jumped"))
    calls = "".join(
        f"fetch('{url}');" for url in ("/allowed", "/secret/data", "/jump", f"http://{private}/data")
    )
    calls += f"new WebSocket('ws://{private}/'); new Image().src = '//{private}/i'"
    site.page(body=f"<h1>Front</h1><script>{calls}</script>")

    check(site, render="always", browser=chromium(), exclude="/secret/", allow_private=False, timeout=30)

    assert sorted(site.paths()) == ["/", "/allowed", "/jump"]
    assert not elsewhere.seen


def test_a_page_that_hangs_the_browser_affects_no_other_page(site, check):
    site.page("/", links=["/hangs"])
    site.page("/hangs", "<script>for (;;);</script>", links=["/after"])
    site.page("/after", f"<script>{append_html('<a href=/dead>x</a>')}</script>")

    report = check(site, render="always", browser=chromium(), timeout=15)

    assert report.urls("unsure") == {site.url("/hangs")}
    assert report[site.url("/hangs")].reason == "render-failed"
    assert report.urls("broken") == {site.url("/dead")}


def test_script_redirects_late_changes_and_cookies_are_rendered(site, check):
    site.page("/", links=["/leaves", "/late#late", "/cookie", "/latin", "/limited#built"])
    site.page("/leaves", "<script>location.replace('/dead-target')</script><p>Moved")
    site.page("/late", f"<script>setTimeout(() => {{ {append_html('<p id=late>')} }}, 1200)</script>")
    reader = f"<body><script>{append_html('<a href=/dead-${document.cookie}>x</a>')}</script>"
    site.serve(
        "/cookie", Reply(body=reader, headers={"Set-Cookie": "open=1", "set-cookie": "shut=2; HttpOnly"})
    )
    latin = f'<a href="{site.url("/find?q=é")}">x</a>'.encode("latin-1")
    site.serve("/latin", Reply(body=latin, type="text/html; charset=iso-8859-1"))
    site.serve("/find?q=%E9")
    site.page("/limited", f"<div id=root></div><script>fetch('{site.serve('/data', 429)}')</script>")

    report = check(site, render="always", browser=chromium(), timeout=30)

    assert report.urls("broken") == {site.url("/dead-target"), site.url("/dead-open=1")}
    assert report.urls("unsure") == {site.url("/limited#built")}
