"""The addresses that a page gives for its maintainer."""

from collections.abc import Iterator
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from linkspider.addresses import find_mail_addresses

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
