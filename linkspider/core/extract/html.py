"""Parses an HTML page into a `Document`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import starmap
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode
from w3lib.encoding import html_to_unicode

from linkspider.core import urls
from linkspider.core.extract.cms import find_link_roles, select_subtree_ids
from linkspider.core.extract.css import extract_css_urls
from linkspider.core.extract.document import (
    COMMENT_ROLE,
    Document,
    Link,
    LinkRow,
    PackedLinks,
    make_checksums,
)
from linkspider.core.extract.hrefs import LinkCollector, parse_srcset
from linkspider.core.extract.link_context import ContextFinder
from linkspider.core.extract.link_text import accessible_label, visible_text
from linkspider.core.extract.metadata import extract_contacts, extract_date
from linkspider.core.extract.nesting import check_nesting
from linkspider.core.extract.page_text import extract_page_text
from linkspider.core.extract.scripts import extract_script_anchors
from linkspider.core.extract.tree import PageTree

_URL_ELEMENT_SELECTOR = (
    ":is([href], [src], [srcset], [imagesrcset], [poster], object[data], style, meta,"
    ' [data-src], [data-srcset], [data-lazy-src], [data-lazy-srcset], [style*="(" ])'
)
_LINK_KIND_BY_TAG = {
    **dict.fromkeys(("img", "input"), "image"),
    **dict.fromkeys(("audio", "video", "source", "track", "embed"), "media"),
    **dict.fromkeys(("iframe", "frame"), "frame"),
    "script": "script",
}
# The pictures and media that social networks show for a page.
LINK_KIND_BY_META_NAME = {
    **dict.fromkeys(("og:image", "og:image:url", "og:image:secure_url", "msapplication-tileimage"), "image"),
    **dict.fromkeys(("twitter:image", "twitter:image:src"), "image"),
    **dict.fromkeys(("og:video", "og:video:url", "og:video:secure_url", "twitter:player"), "media"),
    **dict.fromkeys(("og:audio", "og:audio:url", "og:audio:secure_url"), "media"),
}
# data-src and meta tags also hold ids and templates, such as "photo_{width}.jpg" and "holder.js/300x200".
_PLAIN_URL = re.compile(r"(?!.*(?:holder\.js|%[a-z]{3,}%))(?=\s*(?:https?:)?/|.*\.[a-zA-Z])[^{}<>$|\[\]]+")
# These `rel` values name a server or an API endpoint, which need not respond to a GET.
_IGNORED_RELS = frozenset(
    {"preconnect", "dns-prefetch", "pingback", "webmention", "micropub", "hub", "edituri"}
    | {"authorization_endpoint", "token_endpoint"}
)
_RELS_WITH_OWN_KIND = ("stylesheet", "sitemap", "canonical")
_META_REFRESH = re.compile(
    r"\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|\"([^\"]*)|(.+))", re.I | re.DOTALL
)
_SELF_CLOSING_TAG = re.compile(
    r"<(script|title|style|textarea|iframe|noscript|template|select|a)(\s[^<>]*)?/>"
)

# Changes a page's links before they are packed, which saves packing them twice.
LinkEditor = Callable[[Iterable[LinkRow]], Iterable[LinkRow]]


class RawPage(NamedTuple):
    """A response body that has not been decoded or parsed yet."""

    url: str
    body: bytes
    encoding: str
    is_xhtml: bool = False
    query_encoding: str = ""  # for its links' queries, if not `encoding`, as for a page rendered by a browser
    link_header: str = ""  # the Link headers of the response, joined by commas
    is_file: bool = False  # of a checked folder, whose links are found by line numbers and need no contexts

    def text(self) -> str:
        """Return the decoded body."""
        return html_to_unicode(f"charset={self.encoding}", self.body)[1]


def parse_page(page: RawPage, ignore_selectors: Sequence[str], edit_links: LinkEditor = iter) -> Document:
    """Decode and parse a page, leaving out the links in elements that match `ignore_selectors`."""
    text = page.text()
    if page.is_xhtml:
        text = expand_self_closing_tags(text)
    data = text.encode(errors="ignore")
    del text  # The string takes up to four times the page's size, so it is freed before parsing.
    encoding = page.query_encoding or page.encoding
    return parse_html(
        data, page.url, encoding, ignore_selectors, page.link_header, not page.is_file, edit_links
    )


def parse_html(
    data: bytes,
    url: str,
    encoding: str,
    ignore_selectors: Sequence[str],
    link_header: str = "",
    with_contexts: bool = True,
    edit_links: LinkEditor = iter,
) -> Document:
    """Parse HTML that is given in UTF-8. `encoding` is used only for the queries of its links.

    Raise NestingError if the page is nested too deeply or has too many attributes.
    """
    check_nesting(data)
    tree = PageTree(data)
    base, anchors = _find_base_url(tree, url), _extract_anchors(tree)
    # Under a <base> with another URL, "#name" points into that other page.
    own_anchors = anchors if base in (None, url) else frozenset()
    roles = find_link_roles(tree, url, link_header)
    contexts = ContextFinder(tree.body) if with_contexts else None
    collectors = {role: LinkCollector(url, base, encoding) for role in dict.fromkeys(("", *roles.values()))}
    extractor = _LinkExtractor(collectors[""], own_anchors, contexts)
    ignored = select_subtree_ids(tree, ignore_selectors) if ignore_selectors else None
    for node in tree.css(_URL_ELEMENT_SELECTOR):
        if not ignored or node.mem_id not in ignored:
            if roles:
                extractor.collector = collectors[roles.get(node.mem_id, "")]
            extractor.visit(node)
    scripts = tree.tags("script")
    script_anchors = extract_script_anchors(tree, scripts)
    contacts, dated = extract_contacts(tree), extract_date(tree, scripts)
    page_text = extract_page_text(tree, scripts)  # This comes last, because it removes nodes from the tree.
    tree.clear_index()
    return Document(
        kind="html",
        links=PackedLinks.from_links(edit_links(_join_links(collectors))),
        page_text=page_text,
        anchors=anchors,
        script_anchors=script_anchors,
        scripted=page_text.is_js_shell or page_text.has_empty_mount_point,
        contacts=contacts,
        refresh=extractor.refresh,
        fingerprint=make_checksums(data, page_text),
        dated=dated,
    )


def expand_self_closing_tags(text: str) -> str:
    """Rewrite XHTML's `<script/>` and similar tags as a start tag and an end tag.

    An HTML parser reads them as start tags, and would take the rest of the page as their content.
    """
    return _SELF_CLOSING_TAG.sub(r"<\1\2></\1>", text)


def parse_meta_refresh(content: str) -> str:
    """Return the URL in the `content` attribute of a meta refresh, or "" if there is none."""
    found = _META_REFRESH.match(content)
    return (found[1] or found[2] or found[3] or "").strip() if found else ""


def add_refresh_header(document: Document, url: str, header: str) -> Document:
    """Return the document with the target of a Refresh header, which browsers treat as a meta refresh."""
    target, fragment = LinkCollector(url).resolve(parse_meta_refresh(header))
    if not target:
        return document
    others = (link for link in document.links if (link.url, link.fragment) != (target, fragment))
    links = PackedLinks.from_links([Link(target, fragment, kind="refresh"), *others])
    return replace(document, links=links, refresh=target)


def _find_base_url(tree: LexborHTMLParser, url: str) -> str | None:
    element = next((node for node in tree.tags("base") if "href" in node.attributes), None)
    base = urls.resolve(url, element.attributes["href"] or "") if element else None
    return None if base is None or urls.has_other_scheme(base) else base


def _join_links(collectors: dict[str, LinkCollector]) -> Iterable[LinkRow]:
    """Return the links that were collected for each role. One that an editor wrote too has no role."""
    if len(collectors) == 1:
        return collectors[""].rows
    links: dict[tuple[str, str], Link] = {}
    for role in sorted(collectors, key=lambda role: (bool(role), role != COMMENT_ROLE)):
        for link in starmap(Link, collectors[role].rows):
            links.setdefault((link.url, link.fragment), link._replace(role=role))
    return links.values()


def _extract_anchors(tree: LexborHTMLParser) -> frozenset[str]:
    ids = (node.id for node in tree.css("[id]"))
    names = (node.attributes.get("name") for node in tree.css("a[name]"))
    return frozenset(filter(None, (*ids, *names)))


class _LinkExtractor:
    """Collects the links of one page, element by element."""

    def __init__(
        self, collector: LinkCollector, own_anchors: frozenset[str], contexts: ContextFinder | None
    ) -> None:
        self.collector = collector
        self._own_anchors = own_anchors
        self.refresh: str | None = None
        self._contexts = contexts

    def visit(self, node: LexborNode) -> None:
        """Add the URLs of one element to the collector."""
        tag, attributes = node.tag, node.attributes
        href = attributes.get("href") or attributes.get("xlink:href")
        if tag == "a":
            self._visit_hyperlink(node, href)
        elif tag == "link":
            self._visit_link_tag(href, attributes)
        elif tag == "meta":
            self._visit_meta(attributes)
        elif tag == "style":
            for url in extract_css_urls(node.text()):
                self.collector.add(url, "style")
        else:
            # An image often has the same URL in `src` and in `srcset`.
            for source, kind in dict.fromkeys(_embedded_urls(tag, href, attributes)):
                self._add_without_text(node, source, kind)
        if style := attributes.get("style"):
            for url in extract_css_urls(style):
                self._add_without_text(node, url, "style")

    def _visit_hyperlink(self, node: LexborNode, href: str | None) -> None:
        if not href or self.collector.count_if_known(href):
            return
        # A working link within the page is not recorded, because a manual can have thousands of them.
        if href[0] == "#" and href[1:] in self._own_anchors:
            return
        text = visible_text(node)
        if not text:
            self._add_without_text(node, href, "image-link")
            return
        before, contexts = self._contexts.around_link(node, text) if self._contexts else ("", [])
        self.collector.add(href, "link", text, before, contexts)

    def _add_without_text(self, node: LexborNode, href: str | None, kind: str) -> None:
        """Add a link that has no text of its own, described by its label and the words before it."""
        if href and href.strip() and not self.collector.count_if_known(href):
            before = self._contexts.before_embedded(node) if self._contexts else ""
            self.collector.add(href, kind, accessible_label(node), before)

    def _visit_link_tag(self, href: str | None, attributes: dict[str, str | None]) -> None:
        relations = set((attributes.get("rel") or "").lower().split())
        if href and (not relations or relations - _IGNORED_RELS):
            kind = next((name for name in _RELS_WITH_OWN_KIND if name in relations), "relation")
            # Packaged manuals name their place on disk as canonical, and no visitor follows that link.
            if not (kind == "canonical" and href.startswith("file:")):
                self.collector.add(href, kind)
        for url in parse_srcset(attributes.get("imagesrcset") or ""):
            self.collector.add(url, "image")

    def _visit_meta(self, attributes: dict[str, str | None]) -> None:
        content = attributes.get("content") or ""
        name = attributes.get("property") or attributes.get("name") or ""
        if (kind := LINK_KIND_BY_META_NAME.get(name.lower())) and _PLAIN_URL.fullmatch(content):
            # The name tells an editor where to look, since the page itself does not show the picture.
            self.collector.add(content, kind, name.lower())
        is_refresh = (attributes.get("http-equiv") or "").strip().lower() == "refresh"
        if is_refresh and (href := parse_meta_refresh(content)):
            self.collector.add(href, "refresh")
            if self.refresh is None:
                url, _ = self.collector.resolve(href)
                self.refresh = url or None


def _embedded_urls(
    tag: str | None, href: str | None, attributes: dict[str, str | None]
) -> list[tuple[str | None, str]]:
    """Return the (href, link kind) pairs of an image map area or of an element that embeds a resource."""
    found: list[tuple[str | None, str]] = []
    if tag == "area":
        found.append((href, "image-link"))
    elif tag in ("image", "use") and href:
        # The fragment is dropped: in an SVG it names a shape, often one that a script adds.
        found.append((href.partition("#")[0], "image"))
    elif tag == "object":
        found.append((attributes.get("data"), "media"))
    elif tag in _LINK_KIND_BY_TAG:
        found.append((attributes.get("src"), _LINK_KIND_BY_TAG[tag]))
        found.append((attributes.get("poster"), "image"))
        found += [(url, "image") for url in parse_srcset(attributes.get("srcset") or "")]
        found += [(url, _LINK_KIND_BY_TAG[tag]) for url in _lazy_urls(attributes)]
    return found


def _lazy_urls(attributes: dict[str, str | None]) -> list[str]:
    """Return the URLs that a script loads when the element is scrolled into view."""
    source = attributes.get("data-src") or attributes.get("data-lazy-src") or ""
    srcset = attributes.get("data-srcset") or attributes.get("data-lazy-srcset") or ""
    return [url for url in (source, *parse_srcset(srcset)) if _PLAIN_URL.fullmatch(url)]
