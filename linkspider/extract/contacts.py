"""The addresses that a page gives for its maintainer."""

from collections.abc import Iterator
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from linkspider.addresses import addresses_in

_META_NAMES = frozenset({"author", "reply-to", "contact"})


def contacts_of(tree: LexborHTMLParser) -> tuple[str, ...]:
    """Best first: a `link`, then a `meta`, then a mailto inside `address`."""
    texts = (*_from_links(tree), *_from_metas(tree), *map(_recipients, tree.css("address a[href]")))
    return tuple(dict.fromkeys(address for text in texts for address in addresses_in(text[:1000])))


def _from_links(tree: LexborHTMLParser) -> Iterator[str]:
    return map(_recipients, tree.css('link:is([rev~="made" i], [rel~="author" i])'))


def _from_metas(tree: LexborHTMLParser) -> Iterator[str]:
    for meta in tree.tags("meta"):
        attributes = meta.attributes
        if (attributes.get("name") or attributes.get("http-equiv") or "").strip().lower() in _META_NAMES:
            yield attributes.get("content") or ""


def _recipients(node: LexborNode) -> str:
    scheme, _, rest = (node.attributes.get("href") or "").strip().partition(":")
    return unquote(rest.partition("?")[0]) if scheme.lower() == "mailto" else ""
