"""Refuses HTML that is nested so deeply that parsing it would take quadratic time."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

MAX_NESTING = 5000
_MAX_UNCHECKED_TAGS = 20_000  # so few are cheap however they nest, and ordinary pages have fewer
_PIECE_SIZE = 32_000
_WITHOUT_TAGS = re.compile(
    rb"<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(script|style|textarea|title)[\s>].*?(?:</\1|\Z))", re.DOTALL
)


class NestingError(Exception):
    """A page's elements are nested more than `MAX_NESTING` deep."""


def check_nesting(data: bytes) -> None:
    """Raise NestingError if a page with many tags is nested too deeply.

    For most tags the parser searches all open elements, and it cannot be stopped. Counting tags does not
    give the depth, because HTML closes many elements by itself. So the page is parsed in small pieces, each
    after the start tags that the piece before left open.
    """
    if data.count(b"<") <= _MAX_UNCHECKED_TAGS:
        return
    # The content of a <template> is not part of the tree. An <object> nests in the same way.
    data = _WITHOUT_TAGS.sub(b"", data.lower()).replace(b"template", b"object")
    open_tags: list[str] = []
    start = 0
    while (end := data.find(b"<", start + _PIECE_SIZE)) != -1:
        open_tags = _open_tags("".join(open_tags).encode() + data[start:end]) or open_tags
        if len(open_tags) > MAX_NESTING:
            raise NestingError
        start = end


def _open_tags(html: bytes) -> list[str]:
    """Return the start tags of the elements that are open at the end of `html`, outermost first."""
    # A <template> marks the place, because it is allowed anywhere, even between the rows of a table.
    tree = LexborHTMLParser(html + b"<template>", options=LexborDocumentOptions.WO_EVENTS)
    node = tree.css_first("template")
    tags = []
    while node is not None and (node := node.parent) is not None and node.is_element_node:
        tags.append(f"<{node.tag}>")
    return tags[::-1]
