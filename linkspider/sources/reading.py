"""Reads a file of a checked folder: as a page is read, and with the lines on which its links stand."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote

from selectolax.lexbor import LexborHTMLParser

from linkspider import urls
from linkspider.extract.css import read_css
from linkspider.extract.document import Document, Link, Links
from linkspider.extract.hrefs import LinkCollector
from linkspider.extract.html import Served, read_html, read_served
from linkspider.folders import ABOVE, Folder
from linkspider.sources.dialect import markdown
from linkspider.sources.html import scan_html, targets_in_css
from linkspider.sources.markdown import Markdown
from linkspider.sources.slugs import anchors_of_headings
from linkspider.sources.targets import Lines, Role, Target
from linkspider.text import squeezed

_UNKNOWN_FOLDER = "/%00"
_LEVELS_ABOVE = 20
_FOR_A_TEMPLATE = re.compile(r"\{[{%]|%7B%(7B|25)")


def read_html_file(page: Served, ignore_selectors: Sequence[str]) -> Document:
    text = page.text()
    document = read_served(page, ignore_selectors)
    return _with_lines(document, text, scan_html(text).targets, page.url, page.encoding)


def read_css_file(page: Served, _: Sequence[str]) -> Document:
    text = page.text()
    return _with_lines(read_css(text, page.url), text, list(targets_in_css(text)), page.url)


def read_markdown_file(folder: Folder, page: Served, ignore_selectors: Sequence[str]) -> Document:
    text = page.text()
    source = Markdown(text)
    html = source.html()
    # A browser stops "../" at a site's root, but in a repository there is more above the folder.
    inside = "" if folder.base_url else _UNKNOWN_FOLDER * _LEVELS_ABOVE + f"/{quote(folder.root.name)}"
    url = page.url.replace(folder.origin, folder.origin + inside, 1)
    document = read_html(html.encode(errors="ignore"), url, "utf-8", ignore_selectors)
    document = _with_lines(document, text, list(map(_as_rendered, source.targets())), url)
    headings = [node.text() for node in LexborHTMLParser(html).css("h1, h2, h3, h4, h5, h6")]
    title = document.gist.title or squeezed("".join(headings[:1]))[:300]
    anchors = {f"user-content-{name}" for name in anchors_of_headings(headings)}
    links = (link for link in document.links if not _FOR_A_TEMPLATE.search(link.url + link.fragment))
    return replace(
        document,
        links=Links.of(_seen_from_root(link, folder.origin, inside) for link in links),
        gist=replace(document.gist, title=title),
        anchors=document.anchors | anchors,
        scripted=False,
    )


def _as_rendered(target: Target) -> Target:
    return target if target.syntax.is_html else target._replace(href=markdown().normalizeLink(target.href))


def _with_lines(
    document: Document, text: str, targets: list[Target], url: str, encoding: str = "utf-8"
) -> Document:
    base = next((urls.resolve(url, target.href) for target in targets if target.role is Role.BASE), None)
    collector = LinkCollector(url, base if base and urls.is_web_url(base) else None, encoding)
    lines, numbers = Lines(text), defaultdict[tuple[str, str], set[int]](set)
    for target in targets:
        # An SVG's shapes are not checked, so its links have no fragment.
        href = target.href.partition("#")[0] if target.role is Role.MEDIA and ".svg#" in target.href else ""
        for each in {target.href, href or target.href}:
            numbers[collector.target_of(each)].add(lines.number_at(target.start))
    links = (link._replace(lines=sorted(numbers[link.url, link.fragment])) for link in document.links)
    return replace(document, links=Links.of(links))


def _seen_from_root(link: Link, origin: str, inside: str) -> Link:
    if link.url.startswith(f"{origin}{inside}/"):
        return link._replace(url=link.url.replace(inside, "", 1))
    if not link.url.startswith(origin + _UNKNOWN_FOLDER):
        return link
    levels = _LEVELS_ABOVE + 1 - link.url.count(_UNKNOWN_FOLDER)
    rest = link.url.rpartition(f"{_UNKNOWN_FOLDER}/")[2]
    return link._replace(url=f"{ABOVE}{'../' * (levels - 1)}{rest}", fragment="")
