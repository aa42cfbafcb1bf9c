"""Extracts a page's metadata: the mail addresses of its maintainer, and its date."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from linkspider.core.mail_addresses import find_mail_addresses

_CONTACT_META_NAMES = frozenset({"author", "reply-to", "contact"})
_PUBLISHED_PROPERTY = re.compile(
    r"(article:|og:)?published_time|(dc\.|dcterms\.)?(date|created|issued)|dc\.date\.(created|issued)"
    r"|date_?published|pub(lish)?[-_]?date|citation_(publication_)?date"
)
_MODIFIED_PROPERTY = re.compile(r"(article:|og:)?(modified|updated)_time|(dcterms\.|last-|date)?modified")
_JSON_LD_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]+)')
_DATE = re.compile(r"\s*(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)")


def extract_contacts(tree: LexborHTMLParser) -> tuple[str, ...]:
    """Return the mail addresses that a page gives for its maintainer, best first.

    Those in `<link>` come first, then those in `<meta>`, then mailto links inside `<address>`.
    """
    in_address = tree.css("address a[href]") if tree.tags("address") else []
    texts = (*_link_contacts(tree), *_meta_contacts(tree), *map(_mailto_recipients, in_address))
    return tuple(dict.fromkeys(address for text in texts for address in find_mail_addresses(text[:1000])))


def _link_contacts(tree: LexborHTMLParser) -> Iterator[str]:
    for link in tree.tags("link"):
        rev, rel = (link.attributes.get(name) or "" for name in ("rev", "rel"))
        if "made" in rev.lower().split() or "author" in rel.lower().split():
            yield _mailto_recipients(link)


def _meta_contacts(tree: LexborHTMLParser) -> Iterator[str]:
    for meta in tree.tags("meta"):
        attributes = meta.attributes
        name = attributes.get("name") or attributes.get("http-equiv") or ""
        if name.strip().lower() in _CONTACT_META_NAMES:
            yield attributes.get("content") or ""


def _mailto_recipients(node: LexborNode) -> str:
    scheme, _, rest = (node.attributes.get("href") or "").strip().partition(":")
    return unquote(rest.partition("?")[0]) if scheme.lower() == "mailto" else ""


def extract_date(tree: LexborHTMLParser, scripts: list[LexborNode]) -> float | None:
    """Return the end of the day (UTC) that a page gives as its date, as Unix time, or None.

    The page's links presumably worked on that day.
    """
    for text in _date_candidates(tree, scripts):
        if day := _DATE.match(text or ""):
            with suppress(ValueError):
                return datetime(int(day[1]), int(day[2]), int(day[3]), 23, 59, 59, tzinfo=UTC).timestamp()
    return None


def _date_candidates(tree: LexborHTMLParser, scripts: list[LexborNode]) -> Iterator[str | None]:
    """Yield the texts that may hold the page's date, best first.

    The modification date comes last, because a page is often edited without a check of its links.
    """
    metas = [(_property_name(meta), meta.attributes.get("content")) for meta in tree.tags("meta")]
    yield from (content for name, content in metas if _PUBLISHED_PROPERTY.fullmatch(name))
    for script in scripts:
        if script.attributes.get("type") == "application/ld+json":
            yield from _JSON_LD_DATE.findall(script.text())
    times = tree.tags("time")
    page_times = [
        node
        for node in times
        if "pubdate" in node.attributes or _PUBLISHED_PROPERTY.fullmatch(_property_name(node))
    ]
    # An unmarked <time> counts only if it is the first of the only article, or the only one of the page.
    # Where there are several, as in a list of events, none of them may be the date of the page.
    if times and not page_times:
        if len(tree.tags("article")) == 1:
            page_times = tree.css("article time")[:1]
        elif len(times) == 1:
            page_times = times
    yield from (node.attributes.get("datetime") or node.text() for node in page_times)
    yield from (content for name, content in metas if _MODIFIED_PROPERTY.fullmatch(name))


def _property_name(node: LexborNode) -> str:
    attributes = node.attributes
    return (attributes.get("property") or attributes.get("name") or attributes.get("itemprop") or "").lower()
