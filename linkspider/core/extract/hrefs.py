"""Turns the hrefs of one document into link targets.

The URLs of a `srcset` attribute, by the HTML standard's algorithm: a URL may hold commas.
"""

import re
from collections.abc import Iterator
from urllib.parse import quote

from linkspider.core import urls
from linkspider.core.extract.document import THIS_PAGE, LinkRow, PackedLinks
from linkspider.core.text import truncate

_PRINTABLE_ASCII = "".join(map(chr, range(0x20, 0x7F)))
_MAX_NON_HTTP_URL_LENGTH = 200  # data: and javascript: URLs hold whole files


class LinkCollector:
    """Keeps the first occurrence of each target and fragment."""

    def __init__(self, page_url: str, base_url: str | None = None, encoding: str = "utf-8") -> None:
        self._base = urls.parse(base_url or page_url)
        self._base_is_page = base_url in (None, page_url)
        # Browsers send a query in the page's encoding, unless that is one of Unicode's.
        self._query_encoding = None if encoding.lower().startswith("utf") else encoding
        self.hrefs: set[str] = set()
        self._links: dict[tuple[str, str], LinkRow] = {}

    @property
    def links(self) -> PackedLinks:
        return PackedLinks.from_links(self._links.values())

    def add(self, href: str, kind: str, text: str = "", before: str = "") -> None:
        self.hrefs.add(href)
        url, fragment = target = self.resolve(href)
        if (url or fragment) and target not in self._links:
            self._links[target] = (url, fragment, text, kind, before)

    def resolve(self, href: str) -> tuple[str, str]:
        """The URL and the fragment."""
        try:
            absolute = (self._base + self._encode_query(href)).href
        except ValueError:
            written = href.strip()
            return truncate(written, _MAX_NON_HTTP_URL_LENGTH) if urls.has_other_scheme(
                written
            ) else written, ""
        if not absolute.startswith(("http:", "https:")):
            return truncate(absolute, _MAX_NON_HTTP_URL_LENGTH), ""
        url, _, fragment = absolute.partition("#")
        stays_here = self._base_is_page and href.lstrip()[:1] in ("#", "")
        return THIS_PAGE if stays_here else url, fragment

    def _encode_query(self, href: str) -> str:
        if self._query_encoding is None or href.isascii():
            return href
        rest, hash_mark, fragment = urls.strip_href(href).partition("#")
        path, question_mark, query = rest.partition("?")
        encoded = "".join(_percent_encode(character, self._query_encoding) for character in query)
        return path + question_mark + encoded + hash_mark + fragment


def _percent_encode(character: str, encoding: str) -> str:
    try:
        return quote(character, _PRINTABLE_ASCII, encoding)
    except UnicodeEncodeError:
        return f"%26%23{ord(character)}%3B"


_SRCSET_URL = re.compile(r"[ \t\n\f\r,]*([^ \t\n\f\r,][^ \t\n\f\r]*)")
_SRCSET_DESCRIPTORS = re.compile(r"(?:[^,(]+|\([^)]*\)?)*+")


def parse_srcset(srcset: str) -> Iterator[str]:
    position = 0
    while url := _SRCSET_URL.match(srcset, position):
        yield url[1].rstrip(",")
        descriptors = None if url[1].endswith(",") else _SRCSET_DESCRIPTORS.match(srcset, url.end())
        position = (descriptors or url).end()
