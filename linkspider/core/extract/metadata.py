"""The addresses that a page gives for its maintainer.

The date that a page gives for itself. Its links were presumably good then.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from linkspider.core.mail_addresses import find_mail_addresses

_CONTACT_META_NAMES = frozenset({"author", "reply-to", "contact"})


def extract_contacts(tree: LexborHTMLParser) -> tuple[str, ...]:
    """Best first: a `link`, then a `meta`, then a mailto inside `address`."""
    texts = (
        *_link_contacts(tree),
        *_meta_contacts(tree),
        *map(_mailto_recipients, tree.css("address a[href]")),
    )
    return tuple(dict.fromkeys(address for text in texts for address in find_mail_addresses(text[:1000])))


def _link_contacts(tree: LexborHTMLParser) -> Iterator[str]:
    return map(_mailto_recipients, tree.css('link:is([rev~="made" i], [rel~="author" i])'))


def _meta_contacts(tree: LexborHTMLParser) -> Iterator[str]:
    for meta in tree.tags("meta"):
        attributes = meta.attributes
        if (
            attributes.get("name") or attributes.get("http-equiv") or ""
        ).strip().lower() in _CONTACT_META_NAMES:
            yield attributes.get("content") or ""


def _mailto_recipients(node: LexborNode) -> str:
    scheme, _, rest = (node.attributes.get("href") or "").strip().partition(":")
    return unquote(rest.partition("?")[0]) if scheme.lower() == "mailto" else ""


_PUBLISHED_PROPERTY = re.compile(
    r"(article:|og:)?published_time|(dc\.|dcterms\.)?(date|created|issued)|dc\.date\.(created|issued)"
    r"|date_?published|pub(lish)?[-_]?date|citation_(publication_)?date"
)
_MODIFIED_PROPERTY = re.compile(r"(article:|og:)?(modified|updated)_time|(dcterms\.|last-|date)?modified")
_JSON_LD_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]+)')
_DATE = re.compile(r"\s*(\d{4})[-/](\d\d?)[-/](\d\d?)(?!\d)")


def extract_date(tree: LexborHTMLParser, scripts: list[LexborNode]) -> float | None:
    """The end of that day, in seconds since 1970."""
    for text in _date_candidates(tree, scripts):
        if day := _DATE.match(text or ""):
            with suppress(ValueError):
                return datetime(int(day[1]), int(day[2]), int(day[3]), 23, 59, 59, tzinfo=UTC).timestamp()
    return None


def _date_candidates(tree: LexborHTMLParser, scripts: list[LexborNode]) -> Iterator[str | None]:
    """Best first: a page is often changed without a look at its links."""
    metas = [(_property_name(meta), meta.attributes.get("content")) for meta in tree.tags("meta")]
    yield from (content for name, content in metas if _PUBLISHED_PROPERTY.fullmatch(name))
    for script in scripts:
        if script.attributes.get("type") == "application/ld+json":
            yield from _JSON_LD_DATE.findall(script.text())
    # Of several times, such as a list of events, none need be the page's own.
    times = tree.tags("time")
    marked = [
        node
        for node in times
        if "pubdate" in node.attributes or _PUBLISHED_PROPERTY.fullmatch(_property_name(node))
    ]
    if times and not marked:
        marked = tree.css("article time")[:1] if len(tree.tags("article")) == 1 else times * (len(times) == 1)
    yield from (node.attributes.get("datetime") or node.text() for node in marked)
    yield from (content for name, content in metas if _MODIFIED_PROPERTY.fullmatch(name))


def _property_name(node: LexborNode) -> str:
    attributes = node.attributes
    return (attributes.get("property") or attributes.get("name") or attributes.get("itemprop") or "").lower()
