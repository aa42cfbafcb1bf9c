"""Reads a file of a checked folder: as a page is read, and with the lines on which its links stand."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote

from selectolax.lexbor import LexborHTMLParser

from linkspider.core import urls
from linkspider.core.extract.css import parse_css
from linkspider.core.extract.document import Document, Link, PackedLinks
from linkspider.core.extract.hrefs import LinkCollector
from linkspider.core.extract.html import RawPage, parse_html, parse_page
from linkspider.core.folders import OUTSIDE_ROOT_PREFIX, SiteFolder
from linkspider.core.markup.gfm import get_markdown_parser
from linkspider.core.markup.html import find_css_targets, scan_html
from linkspider.core.markup.markdown import MarkdownSource, heading_anchors
from linkspider.core.markup.targets import LineIndex, LinkTarget, TargetRole
from linkspider.core.text import collapse_whitespace

_PLACEHOLDER_FOLDER = "/%00"
_MAX_PARENT_LEVELS = 20
_TEMPLATE_SYNTAX = re.compile(r"\{[{%]|%7B%(7B|25)")


def parse_html_file(page: RawPage, ignore_selectors: Sequence[str]) -> Document:
    text = page.text()
    document = parse_page(page, ignore_selectors)
    return _add_line_numbers(document, text, scan_html(text).targets, page.url, page.encoding)


def parse_css_file(page: RawPage, _: Sequence[str]) -> Document:
    text = page.text()
    return _add_line_numbers(parse_css(text, page.url), text, list(find_css_targets(text)), page.url)


def parse_markdown_file(folder: SiteFolder, page: RawPage, ignore_selectors: Sequence[str]) -> Document:
    text = page.text()
    source = MarkdownSource(text)
    html = source.render_html()
    # A browser stops "../" at a site's root, but in a repository there is more above the folder.
    inside = (
        "" if folder.base_url else _PLACEHOLDER_FOLDER * _MAX_PARENT_LEVELS + f"/{quote(folder.root.name)}"
    )
    url = page.url.replace(folder.origin, folder.origin + inside, 1)
    document = parse_html(html.encode(errors="ignore"), url, "utf-8", ignore_selectors)
    document = _add_line_numbers(document, text, list(map(_normalize_href, source.find_targets())), url)
    headings = [node.text() for node in LexborHTMLParser(html).css("h1, h2, h3, h4, h5, h6")]
    title = document.page_text.title or collapse_whitespace("".join(headings[:1]))[:300]
    anchors = {f"user-content-{name}" for name in heading_anchors(headings)}
    links = (link for link in document.links if not _TEMPLATE_SYNTAX.search(link.url + link.fragment))
    return replace(
        document,
        links=PackedLinks.from_links(_rebase_on_root(link, folder.origin, inside) for link in links),
        page_text=replace(document.page_text, title=title),
        anchors=document.anchors | anchors,
        scripted=False,
    )


def _normalize_href(target: LinkTarget) -> LinkTarget:
    return (
        target
        if target.syntax.is_html
        else target._replace(href=get_markdown_parser().normalizeLink(target.href))
    )


def _add_line_numbers(
    document: Document, text: str, targets: list[LinkTarget], url: str, encoding: str = "utf-8"
) -> Document:
    base = next(
        (urls.resolve(url, target.href) for target in targets if target.role is TargetRole.BASE), None
    )
    collector = LinkCollector(url, base if base and urls.is_web_url(base) else None, encoding)
    lines, numbers = LineIndex(text), defaultdict[tuple[str, str], set[int]](set)
    for target in targets:
        # An SVG's shapes are not checked, so its links have no fragment.
        href = (
            target.href.partition("#")[0]
            if target.role is TargetRole.MEDIA and ".svg#" in target.href
            else ""
        )
        for each in {target.href, href or target.href}:
            numbers[collector.resolve(each)].add(lines.line_number(target.start))
    links = (link._replace(lines=sorted(numbers[link.url, link.fragment])) for link in document.links)
    return replace(document, links=PackedLinks.from_links(links))


def _rebase_on_root(link: Link, origin: str, inside: str) -> Link:
    if link.url.startswith(f"{origin}{inside}/"):
        return link._replace(url=link.url.replace(inside, "", 1))
    if not link.url.startswith(origin + _PLACEHOLDER_FOLDER):
        return link
    levels = _MAX_PARENT_LEVELS + 1 - link.url.count(_PLACEHOLDER_FOLDER)
    rest = link.url.rpartition(f"{_PLACEHOLDER_FOLDER}/")[2]
    return link._replace(url=f"{OUTSIDE_ROOT_PREFIX}{'../' * (levels - 1)}{rest}", fragment="")
