"""Turns the hrefs of one document into link targets."""

from urllib.parse import quote

from linkspider import urls
from linkspider.extract.document import THIS_PAGE, Links, Row
from linkspider.text import shortened

_ASCII = "".join(map(chr, range(0x20, 0x7F)))
_LONGEST_OTHER_URL = 200  # data: and javascript: URLs hold whole files


class LinkCollector:
    """Keeps the first occurrence of each target and fragment."""

    def __init__(self, page_url: str, base_url: str | None = None, encoding: str = "utf-8") -> None:
        self._base = urls.parts(base_url or page_url)
        self._base_is_page = base_url in (None, page_url)
        # Browsers send a query in the page's encoding, unless that is one of Unicode's.
        self._query_encoding = None if encoding.lower().startswith("utf") else encoding
        self.hrefs: set[str] = set()
        self._links: dict[tuple[str, str], Row] = {}

    @property
    def links(self) -> Links:
        return Links.of(self._links.values())

    def add(self, href: str, kind: str, text: str = "", before: str = "") -> None:
        self.hrefs.add(href)
        url, fragment = target = self.target_of(href)
        if (url or fragment) and target not in self._links:
            self._links[target] = (url, fragment, text, kind, before)

    def target_of(self, href: str) -> tuple[str, str]:
        """The URL and the fragment."""
        try:
            absolute = (self._base + self._with_encoded_query(href)).href
        except ValueError:
            written = href.strip()
            return shortened(written, _LONGEST_OTHER_URL) if urls.has_other_scheme(written) else written, ""
        if not absolute.startswith(("http:", "https:")):
            return shortened(absolute, _LONGEST_OTHER_URL), ""
        url, _, fragment = absolute.partition("#")
        stays_here = self._base_is_page and href.lstrip()[:1] in ("#", "")
        return THIS_PAGE if stays_here else url, fragment

    def _with_encoded_query(self, href: str) -> str:
        if self._query_encoding is None or href.isascii():
            return href
        rest, hash_mark, fragment = urls.trimmed(href).partition("#")
        path, question_mark, query = rest.partition("?")
        encoded = "".join(_encoded(character, self._query_encoding) for character in query)
        return path + question_mark + encoded + hash_mark + fragment


def _encoded(character: str, encoding: str) -> str:
    try:
        return quote(character, _ASCII, encoding)
    except UnicodeEncodeError:
        return f"%26%23{ord(character)}%3B"
