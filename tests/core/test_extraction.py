"""Extracting links and dates from HTML, CSS and sitemaps."""

import gc
import time
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from linkspider.core import urls
from linkspider.core.extract.css import parse_css
from linkspider.core.extract.hrefs import LinkCollector
from linkspider.core.extract.sitemap import parse_sitemap
from linkspider.core.extract.tree import PageTree
from support.pages import read_html
from support.web import Reply

SITE = "https://site.test"
PAGE = f"{SITE}/dir/page"


def targets(document):
    return sorted(link.url.removeprefix(SITE) for link in document.links)


@pytest.mark.parametrize(
    ("markup", "found"),
    [
        ('<A HREF=" a\n.html " rel=nofollow>', ["/dir/a.html"]),
        ('<base href="/other/"><a href="a"><a href="#x">', ["/other/", "/other/a"]),
        ('<a href="..\\a?x=1&amp;y=2&copy=3">', ["/a?x=1&y=2&copy=3"]),
        ('<a href="//SITE.test:443/é">', ["/%C3%A9"]),
        ('<map><area href="/a"></map><link rel="icon" href="/b">', ["/a", "/b"]),
        ('<img src="/a" srcset="/b,c.png 1x,/d 2x, /e,">', ["/a", "/b,c.png", "/d", "/e"]),
        ('<video src="/a" poster="/b"><source src="/c"><track src="/d"></video>', ["/a", "/b", "/c", "/d"]),
        ('<object data="/a"></object><embed src="/b"><iframe src="/c"></iframe>', ["/a", "/b", "/c"]),
        ('<frameset><frame src="/a"></frameset>', ["/a"]),
        ('<script src="/a"></script><noscript><img src="/b"></noscript>', ["/a", "/b"]),
        ("""<meta http-equiv="Refresh" content="5; URL='/a'">""", ["/a"]),
        ("<style>@import '/a'; p { background: URL( /b ) } /* url(/c) */</style>", ["/a", "/b"]),
        ("""<p style="background: url('/a b')">""", ["/a%20b"]),
        ('<svg><a xlink:href="/a"><use href="/b#icon"/></a></svg>', ["/a", "/b"]),
        ('<meta property="og:image" content="/a"><meta name="Twitter:Image" content="/b">', ["/a", "/b"]),
        ('<meta property="og:image" content=""><meta property="og:image:width" content="600">', []),
        (
            '<img data-src="/a" data-srcset="/b 2x"><img src="/c" data-lazy-src="d.png">',
            ["/a", "/b", "/c", "/dir/d.png"],
        ),
        (
            '<img data-src="holder.js/9x9"><img data-src="/{width}.png"><img data-src="7"><p data-src="/a">',
            [],
        ),
        ('<img data-src="/a-%width%.jpg"><img data-src="/[size]/a.jpg"><img data-src="image/png">', []),
        ('<meta name="twitter:image" content="{{ a.png }}"><img data-lazy-src="/a">', ["/a"]),
        ('<link rel="preconnect" href="/a"><link rel="dns-prefetch" href="/b">', []),
        ('<!-- <a href="/a"> --><textarea><a href="/b"></textarea> https://site.test/c', []),
        ("""<form action="/a"></form><script>"<a href='/b'>"</script><img src="">""", []),
        ("<style>@namespace url(/a); p { content: 'url(/b)'; fill: url(#c) }</style>", []),
    ],
)
def test_links_are_extracted_from_html(markup, found):
    assert targets(read_html(markup, PAGE)) == found


def test_a_sitemap_with_stray_whitespace_and_unescaped_ampersands_is_parsed():
    body = f"\n<?xml version='1.0'?><urlset><url><loc> {SITE}/a?b=1&c=2 </loc></url></urlset>".encode()

    assert targets(parse_sitemap(body, PAGE)) == ["/a?b=1&c=2"]


@pytest.mark.parametrize(
    "feed",
    [
        "<rss><channel><link>/</link><item><link> /a?b=1&c=2 </link></item></channel></rss>",
        '<feed xmlns="http://www.w3.org/2005/Atom"><link href="/"/>'
        '<entry><link href="/a?b=1&amp;c=2"/><link rel="edit" href="/edit"/></entry></feed>',
    ],
)
def test_a_feed_can_serve_as_a_sitemap(feed):
    assert targets(parse_sitemap(feed.encode(), PAGE)) == ["/a?b=1&c=2"]


def test_ignore_selectors_hide_links_at_any_depth(site, check):
    hidden = (
        '<footer><ul><li><a href="/a">a</a></ul></footer><a class="ad" href="/b"><b><img src="/c"></b></a>'
    )
    site.page(body=f'{hidden}<p><a href="/dead">d</a>')

    assert check(site, ignore_selectors=["footer", ".ad"]).urls("broken") == {site.url("/dead")}


def test_a_refresh_header_and_a_feed_named_in_robots_txt_are_followed(site, check):
    site.page(links=[site.serve("/old", Reply(body="Moved", headers={"Refresh": "0; url=gone"}))])
    site.serve("/robots.txt", Reply(body=f"Sitemap: {site.url('/feed')}", type="text/plain"))
    site.serve("/feed", Reply(body="<rss><item><link>/lost</link></item></rss>", type="application/rss+xml"))

    assert check(site).urls("broken") == {site.url("/gone"), site.url("/lost")}


def test_links_in_an_svg_file_are_checked_if_it_is_read(site, check):
    svg = (
        '<?xml version="1.0"?><svg xmlns="http://www.w3.org/2000/svg"><title/><use href="#shape"/>'
        '<a xlink:href="gone"><text>Plan</text></a><image href="/lost.png"/></svg>'
    )
    site.page(body=f'<img src="{site.serve("/map.svg", Reply(body=svg, type="image/svg+xml"))}">')
    assert not check(site).urls("broken")

    run = check(site, head_extensions=["png"], maintainer="ann@site.test")

    assert run.urls("broken") == {site.url("/gone"), site.url("/lost.png")}
    assert run.summary["pages"] == 1 and "2 broken links" in run.stdout and run.mails


def test_external_entities_in_a_sitemap_are_not_resolved(tmp_path):
    (tmp_path / "secret").write_text("hunter")
    entity = f'<!DOCTYPE u [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'

    document = parse_sitemap(f"{entity}<urlset><url><loc>{SITE}/&e;</loc></url></urlset>".encode(), PAGE)

    assert "hunter" not in str(list(document.links))


_PIECES = [
    "<a href=",
    "<img srcset=",
    "<base href=",
    "<style>",
    "url(",
    "@import",
    "<meta http-equiv=refresh content=",
]
_PIECES += [
    "<urlset>",
    "<url><loc>",
    "<div>",
    "</a>",
    "<main hidden>",
    "<nav>",
    "http://",
    *"\"'>,;)#?/\\&%[ 0\n",
]
soup = st.lists(st.sampled_from(_PIECES) | st.text(max_size=5), max_size=40).map("".join)
paths = st.text(st.characters(categories=["L", "N", "P", "S"], exclude_characters="#\\"), min_size=1).map(
    "/p".__add__
)


@given(soup)
def test_any_text_is_parsed_into_unique_normalized_links(text):
    for document in (read_html(text, PAGE), parse_css(text, PAGE), parse_sitemap(text.encode(), PAGE)):
        assert len({(link.url, link.fragment) for link in document.links}) == len(list(document.links))
        for link in document.links:
            if urls.is_valid(link.url) and not urls.has_other_scheme(link.url):
                assert urls.parse(link.url).href == link.url
                assert "#" not in link.url


@given(
    st.lists(paths),
    st.lists(paths),
    st.sampled_from(['<a href="{}">x</a>', '<img src="{}">', '<link href="{}">']),
)
def test_every_link_is_found_except_those_in_comments(visible, hidden, element):
    def markup(hrefs):
        return "".join(element.format(escape(href)) for href in hrefs)

    document = read_html(f"<!-- {markup(hidden)} -->{markup(visible)}", PAGE)

    assert {link.url for link in document.links} == {urls.resolve(PAGE, href) for href in visible}


@pytest.mark.parametrize(
    ("markup", "day"),
    [
        (
            '<meta name="last-modified" content="2020-01-01"><meta name="DC.date" content="2015/3/4">',
            "2015-03-04",
        ),
        ('<script type="application/ld+json">{"datePublished": "2015-03-04T05:06"}</script>', "2015-03-04"),
        ('<time datetime="2020-01-01"></time><article><time datetime="2015-03-04"></time>', "2015-03-04"),
        ('<meta property="article:modified_time" content="2015-03-04">', "2015-03-04"),
        ('<time datetime="2020-01-01"></time><time datetime="2021-01-01"></time>', None),
        ('<meta name="date" content="0000-00-00"><meta name="date" content="soon"><meta name="date">', None),
    ],
)
def test_the_publication_date_is_extracted(markup, day):
    dated = read_html(markup, "https://site.test/").dated

    assert (dated and time.strftime("%Y-%m-%d", time.gmtime(dated))) == day


def test_a_css_escape_of_a_lone_surrogate_becomes_the_replacement_character():
    [link] = parse_css(r"a { background: url(/\d800 x) }", PAGE).links

    assert link.url == f"{SITE}/%EF%BF%BDx"


def test_a_parsed_page_is_freed_without_the_garbage_collector():
    gc.collect()
    gc.disable()
    try:
        read_html('<meta name="author" content="ann@site.test"><script></script><a href="a">a</a>', PAGE)
        trees = [each for each in gc.get_objects() if type(each) is PageTree]
    finally:
        gc.enable()

    assert trees == []


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", " ", "a", "a ", "?q", "../b", "//[", "mailto:a", "data:,", "ht\ttp://c"]),
            st.text("ab1_. é#%\n", max_size=3),
        )
    ),
    st.sampled_from([None, f"{SITE}/other/"]),
)
def test_an_href_resolves_the_same_whatever_came_before_it(parts, base):
    hrefs = ["#".join(each) for each in parts]

    resolved = map(LinkCollector(PAGE, base).resolve, hrefs)

    assert list(resolved) == [LinkCollector(PAGE, base).resolve(href) for href in hrefs]
