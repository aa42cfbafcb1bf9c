"""The console's overview, its links and its audit log."""

import pytest

from linkspider.store import search
from support.console import Visitor, account, serving
from support.wayback import Wayback

pytestmark = pytest.mark.both_databases


@pytest.fixture(scope="module")
def world(module_web, module_terminal):
    site, elsewhere = module_web.server("site.test"), module_web.server("elsewhere.test")
    wayback = Wayback(module_web.server("archive.test"))
    pages = [site.page(f"/page{n:02}", links=[elsewhere.url("/gone")]) for n in range(60)]
    site.page(links=[*pages, elsewhere.serve("/Fine_100%25%20%C3%BC"), elsewhere.url("/back")])
    for day in (-10, -5, 0):
        module_terminal.check(site, archive=wayback.base, day=day)
    account(module_terminal, "add", "chief", "--role=admin")
    return site, elsewhere, wayback


@pytest.fixture(scope="module")
def chief(world, module_terminal):
    with serving(module_terminal, "--allow-private", "--retries=0") as port:
        visitor = Visitor(port)
        visitor.log_in("chief")
        yield visitor


def found(visitor, **query):
    """Over all its pages."""
    pages = [visitor.get("/links", **query)]
    while onwards := pages[-1].attributes("[rel=next]", "href"):
        pages.append(visitor.get(onwards[0]))
    assert all(len(page.all("main li")) <= 50 for page in pages)
    return [url for page in pages for url in page.all("main li a.url")]


def test_the_overview_has_the_last_run_its_trend_and_its_report(world, chief):
    overview = chief.get("/")
    [report] = overview.attributes("main .actions a", "href")

    assert world[0].name in overview.text and "2 broken links" in overview.text
    assert len(overview.all("rect")) == 3
    assert "2 broken links on 61 pages" in chief.get(report).html
    assert "/gone" in chief.get(report.replace("index.html", "broken.csv")).html
    assert chief.get(report.replace("index.html", "..%2Freports%2Flinkspider.db")).status == 404


def test_links_are_found_by_url_domain_and_state(world, chief):
    site, elsewhere, _ = world
    back, gone, fine = (elsewhere.url(path) for path in ("/back", "/gone", "/Fine_100%25%20%C3%BC"))

    assert len(set(found(chief, domain="SITE.test"))) == 61
    assert found(chief, domain=elsewhere.url("/x")) == [fine, back, gone]
    assert gone in found(chief, state="dead") and fine not in found(chief, state="dead")
    assert found(chief, words="fine_100%") == [fine] == found(chief, state="alive", domain="elsewhere.test")
    assert found(chief, words="%") == [fine] == found(chief, words="25 ü")
    assert found(chief, words="http://elsewhere.te") == [fine, back, gone]
    assert found(chief, words=site.url("/page5")) == [site.url(f"/page5{n}") for n in range(10)]
    assert found(chief, words=site.url(), domain="elsewhere.test") == []


def test_a_search_that_takes_several_stretches_misses_nothing(world, module_terminal, monkeypatch):
    monkeypatch.setattr(search, "_MAX_INDEX_ENTRIES_SCANNED", 7)
    urls, after, steps = [], "", 0
    with module_terminal.database() as database:
        while after is not None:
            some, after = search.search_links(database, search.SearchQuery("page"), after, 5)
            urls, steps = urls + some, steps + 1

    assert urls == [world[0].url(f"/page{n:02}") for n in range(60)] and steps > 11


def test_a_links_page_has_its_scans_and_all_its_parents(world, chief):
    site, elsewhere, _ = world
    page = chief.get("/link", url=elsewhere.url("/gone"))
    rest = chief.get(page.attributes("[rel=next]", "href")[0])

    assert len(page.all("tbody tr")) == 3 and "Dead since" in page.text
    assert page.all("li.url") + rest.all("li.url") == [site.url(f"/page{n:02}") for n in range(60)]


def test_check_now_adds_a_scan(world, chief, module_terminal):
    url = world[1].page("/back")

    assert chief.post("/link/check", url=url).status == 303
    assert "Checked: The link works." in chief.get("/link", url=url).text
    assert f"{url}: alive" in module_terminal.run("state", url).stdout


def test_check_now_obeys_allow_private(terminal, elsewhere):
    account(terminal, "add", "chief", "--role=admin")
    with serving(terminal) as port:
        visitor = Visitor(port)
        visitor.log_in("chief")
        refused = visitor.post("/link/check", url=elsewhere.page("/"))

    assert refused.status == 400 and "allow_private" in refused.text
    assert "allow_private" in terminal.run("state", f"http://127.0.0.1:{elsewhere.port}/", "--check").error
    assert elsewhere.seen == []


def test_pins_are_set_and_released_and_the_log_says_by_whom(chief, module_terminal):
    url, why = "http://pinned.test/a", '<script>alert(1)</script> javascript:alert(1) "'
    chief.post("/link/pin", url=url, reach="domain", state="subscription", why=why)
    module_terminal.run("state", url, "permadead", "--by", "shell")

    assert (
        found(chief, state="subscription") == ["pinned.test"] == found(chief, state="subscription", words=url)
    )
    assert found(chief, state="permadead", domain="inned.test") == []
    chief.post("/link/release", url=url, target=url)
    assert f"{url}: subscription" in module_terminal.run("state", url).stdout
    log = chief.get("/audit")
    assert [entry.partition(":")[0] for entry in log.all("main li")[:3]] == [
        "chief released the pin",
        "shell pinned as permadead",
        "chief pinned as subscription",
    ]
    assert why in log.text and not log.all("script")
    chief.post("/link/pin", url="http://me:hunter2@pinned.test/", reach="url", state="permalive")
    assert "hunter2" not in chief.get("/audit").html
    assert chief.post("/link/pin", url=url, reach="url", state="alive").status == 400


def test_an_archive_url_must_be_a_copy_of_the_link(world, chief, module_terminal):
    site, elsewhere, wayback = world
    url = elsewhere.url("/gone")
    wrong = {
        f"https://web.archive.org/web/20150304050607/{url}2": "not a copy of this link",
        f"https://web.archive.org/web/20990304050607/{url}": "in the future",
        f"https://example.org/{url}": "not a snapshot",
        "https://archive.ph/AbCdE": "",
        "javascript:alert(1)": "must start with",
    }
    for archive_url, cause in wrong.items():
        refused = chief.post("/link/archive", url=url, archive_url=archive_url)
        assert refused.status == 400 and cause in refused.all(".problem")[0]
    copy = f"{wayback.base}/web/20150304050607/{url}"

    assert chief.post("/link/archive", url=url, archive_url=copy).status == 303
    assert module_terminal.check(site, archive=wayback.base)[url].archive_url == copy


def test_reports_from_before_the_console_are_listed_when_it_starts(site, terminal):
    site.page(links=["/dead"])
    terminal.check(site)
    terminal.query("DELETE FROM reports")
    terminal.query("DELETE FROM parents")
    account(terminal, "add", "reader", "--role=view")

    with serving(terminal) as port:
        visitor = Visitor(port)
        visitor.log_in("reader")

        assert visitor.get("/link", url=site.url("/dead")).all("li.url") == [site.url()]
        assert "1 broken link" in visitor.get("/reports/1/index.html").html
