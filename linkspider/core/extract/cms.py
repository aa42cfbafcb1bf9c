"""Recognises a page's content management system (CMS), and tells which of its links no editor wrote.

All knowledge of a CMS is in its entry of `SYSTEMS`. To add one, add an entry.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from linkspider.core import urls
from linkspider.core.extract.document import COMMENT_ROLE
from linkspider.i18n import N_

_LINK_HEADER_ENTRY = re.compile(r"<([^<>]*)>([^<]*)")


class GeneratedUrl(NamedTuple):
    """One kind of URL that a CMS adds to its pages, and that no visitor follows."""

    label: str  # what the summary calls these URLs
    selector: str = ""  # the elements that have such a URL, on whichever server it is
    pattern: str = ""  # searched in the path and query of the site's own URLs
    is_copy: bool = False  # it shows the same page as the URL without the match of `pattern`


class Cms(NamedTuple):
    """What is known about one CMS. The last three fields are CSS selectors."""

    name: str
    api_rel: str  # the `rel` of the <link> element or Link header by which it is recognised
    api_suffix: str  # a pattern for what the path and query of that link add to the site's folder
    generated: dict[str, GeneratedUrl]  # the first that matches counts
    content: str  # what editors write, where every link is checked
    controls: str  # what the CMS adds, even inside `content` and `comments`
    comments: str  # what visitors write


WORDPRESS = Cms(
    name="WordPress",
    api_rel="https://api.w.org/",
    api_suffix=r"(index\.php)?\?.*|(index\.php/)?[^/]+/?$",
    generated={
        "oembed": GeneratedUrl(N_("oEmbed"), 'link[type$="+oembed" i]'),
        "api": GeneratedUrl(
            N_("REST API"),
            'link[rel="https://api.w.org/"], link[rel="alternate"][type="application/json"][href*="wp/v2"]',
            r"/wp-json(/|$)|[?&]rest_route=",
        ),
        "feeds": GeneratedUrl(N_("feeds"), pattern=r"/feed(/(rss2?|atom|rdf))?/?(\?|$)|[?&]feed="),
        "shortlinks": GeneratedUrl(N_("shortlinks"), '[rel~="shortlink" i]'),
        "replies": GeneratedUrl(N_("reply links"), pattern=r"[?&]replytocom=\w*", is_copy=True),
        "login": GeneratedUrl(N_("login"), pattern=r"/wp-(login|signup)\.php|/wp-admin/?$"),
        "xmlrpc": GeneratedUrl(N_("XML-RPC"), pattern=r"/xmlrpc\.php|/wlwmanifest\.xml"),
    },
    content=(
        ".entry-content, .post-content, .wp-block-post-content, .hentry, article, main,"
        " .menu-item, .wp-block-navigation-item, .widget_block, .textwidget"
    ),
    controls=(
        ".comment-reply-link, .comment-reply-login, .comment-respond, #respond, a[data-commentid],"
        ' a[rel~="nofollow"][href*="replytocom="][href$="#respond"], .wp-block-loginout, .widget_meta'
    ),
    comments=(
        '[id^="comment-"]:is(.comment, .pingback, .trackback, .review), .comment-body, .comment-content,'
        " .wp-block-comment-template, .wp-block-comment-content, .comment-author-link,"
        " .wp-block-latest-comments__comment-author"
    ),
)
SYSTEMS = {"wordpress": WORDPRESS}


def split_role(role: str) -> tuple[Cms, GeneratedUrl]:
    """Return the entries that the role of a generated link names, such as "wordpress:feeds"."""
    system, _, kind = role.partition(":")
    return SYSTEMS[system], SYSTEMS[system].generated[kind]


def find_original(url: str) -> str | None:
    """Return the URL of the page that a generated URL is a copy of, or None."""
    for generated in (each for cms in SYSTEMS.values() for each in cms.generated.values()):
        if generated.is_copy and re.search(generated.pattern, url):
            return re.sub(generated.pattern, "", url)
    return None


def find_link_roles(tree: LexborHTMLParser, url: str, link_header: str) -> dict[int, str]:
    """Return the `Link.role` of the elements that have one, by `mem_id`. A page of no known CMS has none."""
    for key, cms in SYSTEMS.items():
        if api_url := _find_api_url(cms, tree, url, link_header):
            comments = select_subtree_ids(tree, [cms.comments])
            controls = select_subtree_ids(tree, [cms.controls])
            written = (select_subtree_ids(tree, [cms.content]) | comments) - controls
            roles = dict.fromkeys(comments - controls, COMMENT_ROLE)
            for node, kind in _find_generated(cms, tree, _site_url_reader(cms, url, api_url)):
                if node.mem_id not in written or (node.tag == "link" and node.mem_id not in comments):
                    roles.setdefault(node.mem_id, f"{key}:{kind}")
            return roles
    return {}


def select_subtree_ids(tree: LexborHTMLParser, selectors: Iterable[str]) -> set[int]:
    """Return the `mem_id` of each element that matches one of the selectors, and of its descendants."""
    ids: set[int] = set()
    # Not the selector ":is(...) *", for which selectolax finds only children.
    for match in tree.css(f":is({', '.join(selectors)})"):
        if match.mem_id not in ids:
            ids.add(match.mem_id)
            ids.update(node.mem_id for node in match.css("*"))
    return ids


def _find_api_url(cms: Cms, tree: LexborHTMLParser, url: str, link_header: str) -> str | None:
    links = (node.attributes for node in tree.tags("link"))
    api_links = (link for link in links if (link.get("rel") or "").lower() == cms.api_rel)
    hrefs = [link["href"] or "" for link in api_links if "href" in link]
    hrefs += [href for href, rest in _LINK_HEADER_ENTRY.findall(link_header) if cms.api_rel in rest]
    resolved = (urls.resolve(url, href) for href in hrefs)
    return next((each for each in resolved if each and urls.is_web_url(each)), None)


def _site_url_reader(cms: Cms, page_url: str, api_url: str) -> Callable[[str], str]:
    """Return a function that gives an href's path and query, or "" if it leads out of the CMS's folder."""
    page, api = urls.parse(page_url), urls.parse(api_url)
    server = urls.strip_www(page.host)
    # A hosted site has its API on another server, whose paths say nothing about the site's.
    is_own_api = urls.strip_www(api.host) == server
    folder = re.sub(cms.api_suffix, "", api.pathname + api.search, count=1) if is_own_api else "/"

    def read(href: str) -> str:
        try:
            target = page + href
        except ValueError:
            return ""
        is_inside = urls.strip_www(target.host) == server and target.pathname.startswith(folder)
        return target.pathname + target.search if is_inside else ""

    return read


def _find_generated(
    cms: Cms, tree: LexborHTMLParser, read_site_url: Callable[[str], str]
) -> Iterator[tuple[LexborNode, str]]:
    """Yield each element whose URL is of a kind that the CMS generates, with that kind."""
    # On a page such as "/?replytocom=5", a link within the page would match too.
    hrefs = ((node, node.attributes.get("href") or "#") for node in tree.css(":is(a, link)[href]"))
    targets = [(node, read_site_url(href)) for node, href in hrefs if not href.startswith("#")]
    for kind, generated in cms.generated.items():
        if generated.selector:
            yield from ((node, kind) for node in tree.css(generated.selector))
        if generated.pattern:
            search = re.compile(generated.pattern).search
            yield from ((node, kind) for node, target in targets if search(target))
