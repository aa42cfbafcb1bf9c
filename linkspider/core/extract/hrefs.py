"""Resolves the hrefs of a document into links, and splits `srcset` attributes into URLs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, KeysView, Sequence
from urllib.parse import quote

from linkspider.core import urls
from linkspider.core.extract.document import THIS_PAGE, LinkContext, LinkRow, PackedLinks
from linkspider.core.text import truncate

_PRINTABLE_ASCII = "".join(map(chr, range(0x20, 0x7F)))
_MAX_NON_HTTP_URL_LENGTH = 200  # data: and javascript: URLs hold whole files
_PLAIN_FRAGMENT = re.compile(r"[A-Za-z0-9_.-]+")
_SRCSET_URL = re.compile(r"[ \t\n\f\r,]*([^ \t\n\f\r,][^ \t\n\f\r]*)")
_SRCSET_DESCRIPTORS = re.compile(r"(?:[^,(]+|\([^)]*\)?)*+")


class LinkCollector:
    """Collects the links of one document, keeping the first occurrence of each, and their number."""

    def __init__(self, page_url: str, base_url: str | None = None, encoding: str = "utf-8") -> None:
        self._base = urls.parse(base_url or page_url)
        self._base_is_page = base_url in (None, page_url)
        # Browsers encode a query in the page's encoding, but use UTF-8 for every Unicode encoding.
        self._query_encoding = None if encoding.lower().startswith("utf") else encoding
        self._targets: dict[str, tuple[str, str]] = {}  # for every href that was added, as written
        self._urls: dict[str, str] = {}  # by the part of an href before its fragment
        self._repeats: defaultdict[tuple[str, str], int] = defaultdict(int)
        self._links: dict[tuple[str, str], LinkRow] = {}

    @property
    def links(self) -> PackedLinks:
        return PackedLinks.from_links(self.rows)

    @property
    def rows(self) -> Iterable[LinkRow]:
        """The links, before they are packed."""
        counted = {
            target: (*self._links[target], repeats + 1)  # the next field is `times`
            for target, repeats in self._repeats.items()
            if target in self._links
        }
        return (self._links | counted).values()

    @property
    def hrefs(self) -> KeysView[str]:
        """Every href that was added, as written."""
        return self._targets.keys()

    def count_if_known(self, href: str) -> bool:
        """Count another occurrence of an href that was added before. Return False if it is new."""
        target = self._targets.get(href)
        if target:
            self._repeats[target] += 1
        return bool(target)

    def add(
        self, href: str, kind: str, text: str = "", before: str = "", contexts: Sequence[LinkContext] = ()
    ) -> str:
        """Record an href, unless it is a duplicate or just points to the page itself. Return its URL."""
        url, fragment = target = self._targets[href] = self.resolve(href)
        # The canonical URL often follows a <link rel="alternate"> to the same page.
        if (url or fragment) and (target not in self._links or kind == "canonical"):
            self._links[target] = (url, fragment, text, kind, before, (), contexts)
        else:
            self._repeats[target] += 1
        return url

    def resolve(self, href: str) -> tuple[str, str]:
        """Return the absolute URL and the fragment of an href.

        The URL is THIS_PAGE for a link within the page. An invalid href is returned as written.
        """
        # A manual links to many anchors of each page, and a plain one needs no parser.
        start, _, fragment = href.partition("#")
        if not (fragment and _PLAIN_FRAGMENT.fullmatch(fragment)):
            return self._parse(href)
        if start in self._urls:
            return self._urls[start], fragment
        url, fragment = self._parse(href)
        if fragment:
            self._urls[start] = url
        return url, fragment

    def _parse(self, href: str) -> tuple[str, str]:
        try:
            absolute = (self._base + self._encode_query(href)).href
        except ValueError:
            written = href.strip()
            if urls.has_other_scheme(written):
                return truncate(written, _MAX_NON_HTTP_URL_LENGTH), ""
            return written, ""
        if not absolute.startswith(("http:", "https:")):
            return truncate(absolute, _MAX_NON_HTTP_URL_LENGTH), ""
        url, _, fragment = absolute.partition("#")
        if self._base_is_page and href.lstrip()[:1] in ("#", ""):
            return THIS_PAGE, fragment
        return url, fragment

    def _encode_query(self, href: str) -> str:
        """Percent-encode the non-ASCII characters of an href's query in the page's encoding."""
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
        # Browsers send a character that the encoding lacks as an escaped "&#number;".
        return f"%26%23{ord(character)}%3B"


def parse_srcset(srcset: str) -> Iterator[str]:
    """Yield the URLs of a `srcset` attribute.

    This follows the HTML standard's algorithm, in which a URL may contain commas.
    """
    position = 0
    while url := _SRCSET_URL.match(srcset, position):
        yield url[1].rstrip(",")
        descriptors = None if url[1].endswith(",") else _SRCSET_DESCRIPTORS.match(srcset, url.end())
        position = (descriptors or url).end()
