"""The link targets of HTML. The parser that builds the tree tells no positions, so this finds the tags."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from linkspider.extract.css import css_urls
from linkspider.extract.html import refresh_href
from linkspider.extract.srcset import srcset_urls
from linkspider.sources.targets import Role, Syntax, Target, with_obstacles

# As in a browser, whatever is left open runs to the end; so no match is ever tried twice.
_MARKUP = re.compile(
    r"""<!--(?:-?>|.*?(?:--!?>|\Z))|<\?php.*?(?:\?>|\Z)|<[?!][^>]*+"""
    r"""|<(/?)([a-zA-Z][^\s/>]*+)((?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))*+)>?""",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""([^\s/>=]++)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+)))?""")
_MAY_HOLD_TARGET = re.compile(r"href|src|poster|data\s*=|refresh|url\(", re.IGNORECASE)
_TEXT_ONLY = ("script", "style", "textarea", "title", "xmp", "iframe", "noembed", "noframes")
_END_OF_TEXT = {name: re.compile(rf"</{name}[\s/>]|\Z", re.IGNORECASE) for name in _TEXT_ONLY}
_CODE = frozenset({"pre", "code", "samp"})
_MEDIA_TAGS = ("img", "input", "audio", "video", "source", "track")
_ROLES = {
    **dict.fromkeys((("a", "href"), ("a", "xlink:href"), ("area", "href")), Role.LINK),
    **{(tag, name): Role.MEDIA for tag in _MEDIA_TAGS for name in ("src", "srcset", "poster")},
    **{(tag, name): Role.MEDIA for tag in ("image", "use") for name in ("href", "xlink:href")},
    **{(tag, "src"): Role.PART for tag in ("script", "iframe", "frame", "embed")},
    **dict.fromkeys((("link", "href"), ("link", "imagesrcset"), ("object", "data")), Role.PART),
    ("base", "href"): Role.BASE,
}
_STRING_IN_CSS = re.compile(
    r"""/\*.*?(?:\*/|\Z)|"([^"\n]*+)"|'([^'\n]*+)'|url\(\s*+([^\s"')]++)""", re.I | re.DOTALL
)
_IN_STYLE = "it stands in a style"
_IN_REFRESH = "it stands in a meta refresh"


class Scan(NamedTuple):
    targets: list[Target]
    code: list[tuple[int, int]]  # the spans of code blocks, comments and scripts


def targets_in_html(text: str) -> list[Target]:
    return with_obstacles(text, *scan_html(text))


def scan_html(text: str) -> Scan:
    scan, position = Scan([], []), 0
    open_code: tuple[str, int] | None = None
    while markup := _MARKUP.search(text, position):
        position, tag = markup.end(), (markup[2] or "").lower()
        if not tag:
            scan.code.append(markup.span())
        elif markup[1]:
            if open_code and open_code[0] == tag:
                scan.code.append((open_code[1], position))
                open_code = None
        else:
            if _MAY_HOLD_TARGET.search(markup[3]):
                scan.targets.extend(_in_tag(text, tag, *markup.span(3)))
            if tag in _CODE:
                open_code = open_code or (tag, position)
            elif tag in _END_OF_TEXT and not markup[3].endswith(('"/', " /")):
                position = _pass_text(text, tag, position, scan)
    if open_code:
        scan.code.append((open_code[1], len(text)))
    return scan


def _pass_text(text: str, tag: str, start: int, scan: Scan) -> int:
    closing = _END_OF_TEXT[tag].search(text, start)
    assert closing
    if tag == "style":
        scan.targets.extend(targets_in_css(text[start : closing.start()], start))
    else:
        scan.code.append((start, closing.start()))
    return closing.start()


def targets_in_css(css: str, offset: int = 0) -> Iterator[Target]:
    """Only their lines are of use, so any string that spells one will do."""
    fetched = set(css_urls(css))
    for found in _STRING_IN_CSS.finditer(css) if fetched else ():
        if (url := found[found.lastindex or 0]) in fetched:
            yield Target(
                offset + found.start(), offset + found.end(), url, Syntax.QUOTED, Role.PART, _IN_STYLE
            )


def _in_tag(text: str, tag: str, start: int, end: int) -> Iterator[Target]:
    seen = set()
    for attribute in _ATTRIBUTE.finditer(text, start, end):
        name, group = attribute[1].lower(), attribute.lastindex or 1
        if group > 1 and name not in seen:
            syntax = Syntax.UNQUOTED if group == 4 else Syntax.QUOTED
            yield from _in_value(tag, name, attribute[group], attribute.start(group), syntax)
        seen.add(name)


def _in_value(tag: str, name: str, value: str, offset: int, syntax: Syntax) -> Iterator[Target]:
    if name == "style":
        for url in css_urls(_decoded(value)):
            yield Target(offset, offset + len(value), url, syntax, Role.PART, _IN_STYLE)
    elif (tag, name) == ("meta", "content") and (href := refresh_href(_decoded(value))):
        yield Target(offset, offset + len(value), href, syntax, Role.PART, _IN_REFRESH)
    elif role := _ROLES.get((tag, name)):
        position = 0
        for written in srcset_urls(value) if name.endswith("srcset") else [value.strip()]:
            start = value.index(written, position)
            position = start + len(written)
            yield Target(offset + start, offset + position, _decoded(written), syntax, role)


def _decoded(value: str) -> str:
    """In an attribute, "&copy=1" is no character reference."""
    if "&" not in value:
        return value
    quoted = value.replace('"', "&quot;")
    return LexborHTMLParser(f'<a href="{quoted}">').tags("a")[0].attributes["href"] or ""
