"""With no set-up, a crawl skips what WordPress generates, and sets visitors' comments apart."""

import re
from types import SimpleNamespace

import pytest

from linkspider.core.extract.html import parse_html
from support.running import Terminal, mail_body
from support.web import Reply, html
from support.wordpress import BLOCK_THEME, PLAIN
from support.workers import reporting_runs

GENERATED = re.compile(r"wp-json|rest_route|feed|replytocom|wp-login|xmlrpc|wlwmanifest")
REST_LINK = '<link rel="https://api.w.org/" href="/wp-json/">'
ADMIN, AUTHOR = "admin@town.example", "anna@town.example"


@pytest.fixture(scope="module", params=["classic theme", "block theme, plain, subfolder, header only"])
def town(request, wordpress_host, tmp_path_factory):
    is_classic = request.param == "classic theme"
    with wordpress_host.site(subfolder="" if is_classic else "blog") as site:
        if is_classic:
            site.add_widget("<!-- wp:loginout /-->")
        else:
            site.set_theme(BLOCK_THEME)
            site.set_permalinks(PLAIN)
            site.add_plugin("header", "remove_action('wp_head', 'rest_output_link_wp_head');")
        page = site.add_post("About", kind="page")
        site.add_post("Contact", kind="page")
        written = [f"?p={page.id}", "?rest_route=/nothing", "feed/" if is_classic else "?feed=rss2"]
        links = "".join(f'<a href="{site.url}{path}">Link</a> ' for path in [*written, "?p=901"])
        post = site.add_post("News", links)
        comment = f'<a href="{site.url}?p=902">Mine</a> <a href="{site.url}?p=901">Same</a>'
        site.add_comment(post, comment, comment_author_url=f"{site.url}?p=903")
        site.add_comment(site.add_post("Other"), f'<a href="{site.url}?p=901">Again</a>')
        terminal = Terminal(tmp_path_factory.mktemp("town"))
        site.forget_requests()
        run = terminal.check(site.url, offsite=False, maintainer=ADMIN, maintainers={"/*": AUTHOR})
        requested = {f"http://{site.url.split('/')[2]}{each.target}" for each in site.requests}
        written = {site.url + path for path in written}
        yield SimpleNamespace(
            url=site.url, post=post, terminal=terminal, run=run, requested=requested, written=written
        )


def test_only_the_generated_urls_that_an_editor_wrote_are_requested(town):
    assert {url for url in town.requested if GENERATED.search(url)} | {town.url + "?p=1"} == town.written
    assert town.run[town.url + "?rest_route=/nothing"].reason == "http-404"
    assert town.post.url in town.run[town.url + "?p=1"].parents
    assert not town.requested & {each.url for each in town.run.records if each.reason == "cms-url"}


def test_the_summaries_say_what_was_skipped(town):
    counts = town.run.summary["left_out"]["cms"]
    kinds = {"oembed", "shortlinks", "feeds", "replies", "login", "xmlrpc"}
    assert kinds <= {name.removeprefix("wordpress:") for name in counts}
    assert sum(counts.values()) == town.run.summary["reasons"]["cms-url"]
    for text in (town.run.stdout, town.run.text("index.html"), *town.run.summary["notes"][-1:]):
        assert re.search(r"Skipped, since WordPress adds them .*reply links \(2\)", text)


def test_only_a_shortlink_that_an_editor_wrote_is_a_repair(town):
    town.terminal.run("fix", "--report", "out", "--csv", "repairs.csv")
    for path in ("repairs.csv", "out/replacements.csv"):
        rows = (town.terminal.folder / path).read_text().splitlines()[1:]
        assert [row.split(",")[0] for row in rows if "?" in row] == [town.url + "?p=1"]


def test_links_in_comments_have_their_own_section_and_are_not_mailed(town, browser):
    page = browser.new_page()
    page.goto((town.run.folder / "index.html").as_uri())
    assert set(re.findall(r"p=(90\d)", page.inner_text("#comments"))) == {"901", "902", "903"}
    assert set(re.findall(r"p=(90\d)", page.inner_text("#broken"))) == {"901"}
    assert "Other" not in page.inner_text("#broken")
    assert "In visitors' comments, and not mailed: 3 links." in town.run.stdout
    assert town.run[town.url + "?p=902"].in_comments == [town.post.url]
    assert set(town.run.mails) == {ADMIN, AUTHOR}
    for body in map(mail_body, town.run.mails.values()):
        assert set(re.findall(r"p=(90\d)", body)) == {"901"} and "Again" not in body


def test_the_setting_turns_skipping_off(town, terminal):
    run = terminal.check(town.url, offsite=False, skip_cms_urls=False)
    skipped = [each.url for each in town.run.records if each.reason == "cms-url"]
    assert all(run[url].method for url in skipped)
    assert "WordPress" not in run.stdout


@pytest.mark.parametrize(
    ("markup", "role"),
    [
        ('<footer><a href="/blog/feed/">RSS</a></footer>', "wordpress:feeds"),
        ('<a href="http://www.site.test/blog/tag/a/feed/atom/">RSS</a>', "wordpress:feeds"),
        ('<link rel="shortlink" href="https://short.test/x">', "wordpress:shortlinks"),
        (
            '<main><p class="comment-respond"><a href="/blog/wp-login.php">In</a></p></main>',
            "wordpress:login",
        ),
        ('<li id="comment-4" class="comment"><a href="/blog/feed/">RSS</a></li>', "comment"),
        ('<div class="comment-content"><p><img src="/a.png"></p></div>', "comment"),
        ('<a href="/feed/">Outside the folder</a>', ""),
        ('<link rel="alternate" type="application/rss+xml" href="http://other.test/blog/feed/">', ""),
        ('<a href="/blog/feed-the-birds/">Birds</a>', ""),
        ('<a href="/blog/feed/birds/">Birds</a>', ""),
        ('<a href="http://[">Invalid</a>', ""),
        ('<svg><a xlink:href="/blog/map/">Map</a></svg>', ""),
        ('<li class="menu-item"><a href="/blog/wp-login.php">Members</a></li>', ""),
        ('<article><a href="/blog/a/?replytocom=4#respond">Answer</a></article>', ""),
        ('<a href="/blog/feed/">RSS</a><article><a href="/blog/feed/">Ours</a></article>', ""),
        ('<article><p class="comment"><a href="/a">The mayor comments</a></p></article>', ""),
    ],
)
@pytest.mark.parametrize("api", ["wp-json/", "index.php/wp-json/", "index.php?rest_route=/", "api/"])
def test_the_role_of_a_link(markup, role, api):
    header = f'</a.css>; rel=preload, <http://site.test/blog/{api}>; rel="https://api.w.org/"'
    [link] = parse_html(markup.encode(), "http://site.test/blog/a/", "utf-8", (), header).links
    [elsewhere] = parse_html(markup.encode(), "http://site.test/blog/a/", "utf-8", ()).links
    assert (link.role, elsewhere.role) == (role, "")


def test_the_link_to_the_api_is_recognised_in_any_case():
    markup = b'<link rel="HTTPS://API.W.ORG/" href="/wp-json/">'

    [link] = parse_html(markup, "http://site.test/", "utf-8", ()).links

    assert link.is_generated


@pytest.fixture
def blog(site):
    """Every page has two generated links. The last one found has one of them in its text."""

    def serve(path, body):
        page = html(body, head=REST_LINK + '<link rel="shortlink" href="/?p=1">')
        full = Reply(body=page.body, headers={"ETag": '"1"'})
        site.serve(path, lambda request: Reply(304, type=None) if request.headers["If-None-Match"] else full)

    serve("/", '<a href="/a">First</a>')
    serve("/a", '<a href="/b">Second</a>')
    serve("/b", '<article><a href="/?p=1">Short</a></article><p class="comment-content"><a href="/c">C</a>')
    site.serve("/?p=1", 404)
    return site


def assert_blog_was_checked(blog, run):
    assert "/wp-json/" not in blog.paths() and run[blog.url("/wp-json/")].reason == "cms-url"
    assert run[blog.url("/?p=1")].parents == run[blog.url("/c")].in_comments == [blog.url("/b")]
    assert run.urls("broken") == {blog.url("/?p=1"), blog.url("/c")} and run.summary["complete"]


def test_a_resumed_run_and_a_repeat_run_skip_the_same(blog, check):
    assert not check(blog, max_links=2).summary["complete"]
    assert_blog_was_checked(blog, check(blog, resume=True))
    repeat = check(blog)
    assert_blog_was_checked(blog, repeat)
    assert repeat.text("LinkTest.log").count(" 304") == 3
    unskipped = check(blog, skip_cms_urls=False)
    assert unskipped[blog.url("/wp-json/")].verdict == "broken" and unskipped.summary["new"] == []


def test_workers_skip_the_same(blog, workers):
    [run] = reporting_runs(workers.check(blog, count=2))
    assert_blog_was_checked(blog, run)


def test_a_broken_link_that_is_now_skipped_is_not_called_fixed(site, check):
    generated = ["/wp-login.php", "/?replytocom=1"]
    for path in ("/", "/?replytocom=1"):
        site.page(path, head=REST_LINK, links=[*generated, "/removed"])
    site.page("/wp-login.php", links=["/behind-login"])
    assert len(check(site, skip_cms_urls=False).urls("broken")) == 3
    site.page(head=REST_LINK, links=generated)
    assert check(site).summary["mended"] == [site.url("/removed")]
