"""A link is called new or fixed only if the runs saw it change."""

import pytest

from support.files import links, write
from support.running import mail_body
from support.web import Reply, html, redirect

ADMIN = "admin@site.test"
NARROWER = [
    {"exclude": "/hub"},
    {"exclude": "/leaf"},
    {"exclude": "/gone"},
    {"include": "/news"},
    {"include": "/leaf"},
    {"pins": {"/hub": "permalive"}},
    {"pins": {"/gone": "permalive"}},
    {"ignore_selectors": "nav"},
    {"max_links": 2},
]


@pytest.fixture
def town(site):
    """A site with one broken link, two pages below the start page."""
    site.page(body=f"<nav>{links('/hub')}</nav>", links=[site.page("/news")])
    site.page("/hub", links=[site.page("/leaf", links=["/gone"])])
    return site


def changes(report):
    return report.summary["new"], report.summary["mended"]


@pytest.mark.parametrize("narrower", NARROWER, ids=str)
def test_narrower_runs_fix_nothing_and_the_next_full_run_finds_nothing_new(town, check, narrower):
    check(town)

    reports = [check(town, **narrower), check(town, **narrower), check(town, fail_on="new")]

    assert [changes(report) for report in reports] == [([], [])] * 3
    assert reports[-1].status == 0


@pytest.mark.parametrize("narrower", NARROWER, ids=str)
def test_a_link_that_the_first_run_could_not_check_is_not_new(town, check, narrower):
    check(town, **narrower)

    full = check(town, fail_on="new", maintainer=ADMIN)

    assert (changes(full), full.status, list(full.mails)) == (([], []), 0, [ADMIN])
    assert "Not counted as new: 1 broken link that no earlier run could check." in full.stdout


@pytest.mark.both_databases
@pytest.mark.parametrize(
    ("path", "reply"),
    [
        ("/hub", 404),
        ("/hub", redirect("/news")),
        ("/robots.txt", Reply(body="User-agent: *\nDisallow: /hub")),
    ],
    ids=["404", "302", "robots"],
)
def test_a_link_behind_an_unread_page_is_neither_fixed_nor_new(town, check, path, reply):
    check(town)
    town.serve(path, reply)
    assert [check(town).summary["mended"] for _ in range(3)] == [[]] * 3
    town.serve("/robots.txt", 404)
    town.page("/hub", links=["/leaf"])

    back = check(town, fail_on="new")

    assert back.status == 0 and town.url("/gone") not in back.summary["mended"]


def test_a_link_is_fixed_when_its_page_leaves_a_site_with_parts_that_were_never_read(site, check):
    never_read = ["/typo", "/private", site.page("/outside")]
    site.page("/docs/", links=[*never_read, site.page("/docs/old", links=["/gone"])])
    check(site.url("/docs/"), exclude="/private")
    site.page("/docs/", links=never_read)

    assert changes(check(site.url("/docs/"), exclude="/private")) == ([], [site.url("/gone")])


@pytest.mark.parametrize("narrower_runs", [0, 1, 3])
def test_a_link_on_an_added_page_is_new(town, check, narrower_runs):
    check(town)
    for _ in range(narrower_runs):
        check(town, exclude="/hub")
    town.page("/hub", links=["/leaf", town.page("/added", links=["/typo", "/news#nowhere"])])

    assert changes(check(town)) == ([town.url("/news#nowhere"), town.url("/typo")], [])


def test_a_link_added_to_a_page_that_a_partial_run_read_is_new(town, check):
    check(town, max_links=2)
    town.page(links=["/hub", "/typo"])

    assert changes(check(town)) == ([town.url("/typo")], [])


def test_a_link_on_more_pages_than_are_stored_is_not_fixed_while_one_is_unread(site, check):
    site.page(links=[site.page(f"/{n}", links=["/gone"]) for n in range(10, 40)])
    check(site)
    for n in range(10, 39):
        site.page(f"/{n}")

    assert changes(check(site, exclude="/39")) == ([], [])


@pytest.mark.parametrize("narrower", [{"include": "/a.md"}, {"exclude": "/b.md"}], ids=str)
def test_a_narrowed_folder_check_changes_nothing_outside_it(terminal, narrower):
    write(terminal.folder, {"docs/a.md": "[b](b.md)", "docs/b.md": "[x](x.md)", "docs/c.md": "[y](y.md)"})
    reports = [terminal.check("docs", **settings) for settings in (narrower, {}, narrower, {})]
    assert [changes(report) for report in reports] == [([], [])] * 4
    (terminal.folder / "docs/c.md").unlink()
    write(terminal.folder, {"docs/d.md": "[z](z.md)"})

    assert changes(terminal.check("docs")) == (["/z.md"], ["/y.md"])


@pytest.mark.parametrize("part", ["docs/sub", "docs/a.md"])
def test_a_check_of_a_part_of_a_folder_under_the_same_name_changes_nothing(terminal, part):
    write(terminal.folder, {"docs/a.md": "[x](x.md)", "docs/sub/b.md": "[y](y.md)"})

    reports = [terminal.check(path, site="docs") for path in ("docs", part, "docs")]

    assert [changes(report) for report in reports] == [([], [])] * 3


def test_a_link_is_fixed_when_its_style_sheet_is_replaced(site, check):
    site.serve("/1.css", Reply(body="a { background: url(/gone.png) }", type="text/css"))
    site.page("/docs/", head='<link rel="stylesheet" href="/1.css">')
    check(site.url("/docs/"))
    site.page("/docs/")

    assert changes(check(site.url("/docs/"))) == ([], [site.url("/gone.png")])


def test_a_folder_is_compared_with_its_earlier_checkout(terminal):
    write(terminal.folder, {"first/a.md": "[x](x.md)"})
    terminal.check("first", site="docs")
    (terminal.folder / "first").rename(terminal.folder / "second")
    write(terminal.folder, {"second/a.md": "[y](y.md)"})

    assert changes(terminal.check("second", site="docs")) == (["/y.md"], ["/x.md"])


def test_a_page_of_a_sitemap_has_not_left_the_site_while_robots_txt_fails(site, check):
    site.page(links=[site.page("/news")])
    sitemap = f"<urlset><url><loc>{site.page('/orphan', links=['/gone'])}</loc></url></urlset>"
    site.serve("/map.xml", Reply(body=sitemap, type="application/xml"))
    site.serve("/robots.txt", Reply(body=f"Sitemap: {site.url('/map.xml')}"))
    assert check(site).status == 1
    site.serve("/robots.txt", 500)

    assert changes(check(site)) == ([], [])


def test_the_headline_does_not_count_a_style_sheet_as_a_page(site, check):
    site.serve("/a.css", Reply(body="a { background: url(/gone.png) }", type="text/css"))
    site.serve("/", html(head='<link rel="stylesheet" href="/a.css">', links=["/gone"]))

    run = check(site, maintainer="ann@site.test")

    counts = "2 broken links on 1 page and 1 style sheet"
    assert counts in run.stdout and counts in " ".join(mail_body(run.mails["ann@site.test"]).split())
