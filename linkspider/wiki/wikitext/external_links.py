"""External links in prose, ending where MediaWiki ends them."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from linkspider.core import urls
from linkspider.wiki.wikitext.template_calls import COMMENT_MASK, TEMPLATE_MASK, Span

_URL_END = r"''|&(?:lt|gt);"
_BARE_URL_END = _URL_END + r"|&(?:nbsp|#0*(?:60|62|160)|#x0*(?:3[CcEe]|[Aa]0));"
_URL_CHARACTER = r"""[^\]\[<>"\x00-\x20\x7f\s\ufffd]"""
_IPV6_HOST = r"(?:\[[0-9a-fA-F:.]+\])?"
_OTHER_SCHEMES = (
    r"(?:ftps?|sftp|ircs?|gopher|telnet|nntp|svn|git|mms|ssh)://|(?:mailto|news|tel|urn|geo|magnet):"
)
_EXTERNAL_LINK = re.compile(
    rf"\[(?P<bracketed>(?i:https?://|//|{_OTHER_SCHEMES}){_IPV6_HOST}(?:(?!{_URL_END}){_URL_CHARACTER})*+)"
    r"(?P<label>[^\]\n\ufffd]{0,4000}+)\]"
    rf"|\b(?P<bare>(?i:https?://|{_OTHER_SCHEMES}){_IPV6_HOST}(?:(?!{_BARE_URL_END}){_URL_CHARACTER})*+)"
)
_ENTITY = re.compile(r"&(?:[a-zA-Z]\w*|#\d+|#[xX][0-9a-fA-F]+);")
_URL_CONTINUATION = re.compile(
    rf"{COMMENT_MASK}*{TEMPLATE_MASK}|{COMMENT_MASK}+(?!{_BARE_URL_END}){_URL_CHARACTER}"
)
_REST_OF_URL = re.compile(rf"(?:(?!{_BARE_URL_END}|[|{{}}]){_URL_CHARACTER})*")


class WikiExternalLink(NamedTuple):
    span: Span
    url: Span
    label: Span | None  # None for a bare URL
    url_continues: bool  # something that we do not read is glued to its URL


def find_external_links(prose: str, tables: list[Span]) -> Iterator[WikiExternalLink]:
    """The pattern is slow, so it sees only the lines that may hold a link."""
    end = 0
    while (slashes := prose.find("//", end)) >= 0:
        start, end = prose.rfind("\n", 0, slashes) + 1, prose.find("\n", slashes) + 1 or len(prose)
        yield from _find_links_in_line(prose, start, end, tables)


def _find_links_in_line(
    prose: str, position: int, end: int, tables: list[Span]
) -> Iterator[WikiExternalLink]:
    while found := _EXTERNAL_LINK.search(prose, position, end):
        if found["bare"]:
            written = found["bare"]
            if any(table.start < found.start() < table.end for table in tables):
                written = re.split(r"\|\||!!", written)[0]
            position = found.start() + len(written)
            url = Span(found.start(), found.start() + len(_strip_trailing_punctuation(written)))
            link = WikiExternalLink(url, url, None, bool(_URL_CONTINUATION.match(prose, position)))
        else:
            position, url = found.end(), Span(*found.span("bracketed"))
            label = Span(url.end + len(found["label"]) - len(found["label"].lstrip()), position - 1)
            link = WikiExternalLink(
                Span(*found.span()), url, label, bool(_URL_CONTINUATION.match(prose, url.end))
            )
        if re.match(r"(?i:https?:)?//.", url.slice(prose)):
            yield link


def _strip_trailing_punctuation(bare_url: str) -> str:
    kept = bare_url.rstrip(",;.:!?" + ("" if "(" in bare_url else ")"))
    entity = _ENTITY.match(bare_url, kept.rfind("&")) if "&" in kept else None
    return bare_url[: entity.end()] if entity and entity.end() == len(kept) + 1 else kept


def url_from_wikitext(written: str) -> str | None:
    """The web address, with its fragment, that a written URL stands for."""
    decoded = _ENTITY.sub(lambda entity: html.unescape(entity[0]), written)
    # MediaWiki escapes these before a browser sees them.
    url = re.sub(r"[|<>\"]", lambda found: f"%{ord(found[0]):02X}", decoded)
    url = f"https:{url}" if url.startswith("//") else url
    return urls.parse(url).href if re.match(r"(?i)https?://", url) and urls.is_valid(url) else None


def is_single_url(value: str) -> bool:
    return bool(
        re.fullmatch(rf"(?i:https?:)?//{_IPV6_HOST}(?:(?!{_URL_END}|\{{\{{){_URL_CHARACTER})+", value)
    )


def contains_url(wikitext: str, written: str) -> bool:
    """Whether the URL is in the text, and not just as the start of a longer one or inside an archive's."""
    start = -1
    while (start := wikitext.find(written, start + 1)) >= 0:
        rest = _REST_OF_URL.match(wikitext, start + len(written))
        ends_here = rest and (not rest[0].rstrip(",;.:!?)") or rest[0].startswith("#"))
        if ends_here and not re.match(r"[/\w]", wikitext[start - 1 : start]):
            return True
    return False


def url_to_wikitext(url: str) -> str:
    """The URL in a form that is one URL in prose and in a template, and that no signature replaces."""
    escaped = re.sub(r"""[|{}<>"\s]|'(?=')|(?<=')'|~(?=~~)""", lambda found: _percent_encode(found[0]), url)
    server, rest = re.split(r"(?<=[^/])(?=/(?!/)|[?#]|$)", escaped, maxsplit=1)
    return server + rest.replace("[", "%5B").replace("]", "%5D")


def _percent_encode(character: str) -> str:
    return "".join(f"%{byte:02X}" for byte in character.encode())
