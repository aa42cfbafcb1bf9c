"""The URLs of a style sheet or a `style` attribute."""

import re
from collections.abc import Iterator
from typing import Any

import tinycss2

from linkspider.core.extract.document import Document
from linkspider.core.extract.hrefs import LinkCollector

_URL_HINT = re.compile(r"url\(|@import|image-set\(", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")  # an escape can name one
_URL_FUNCTIONS = frozenset({"url", "image-set", "-webkit-image-set"})
# Their url() is a name or a test, which no browser fetches.
_IGNORED_AT_RULES = frozenset({"namespace", "supports", "document", "-moz-document"})


def parse_css(text: str, url: str) -> Document:
    collector = LinkCollector(url)
    for href in extract_css_urls(text):
        collector.add(href, "style")
    return Document("css", collector.links)


def extract_css_urls(css: str) -> Iterator[str]:
    if not _URL_HINT.search(css):
        return
    # A stack, because a hostile sheet nests deeper than Python recurses.
    blocks = [(tinycss2.parse_component_value_list(css, skip_comments=True), False)]
    while blocks:
        tokens, strings_are_urls = blocks.pop()
        for token, imported in _candidate_tokens(tokens):
            if token.type == "url" or (token.type == "string" and (strings_are_urls or imported)):
                # url(#id) points into whichever page uses the style.
                if token.value.strip()[:1] not in ("", "#"):
                    yield _SURROGATE.sub("\ufffd", token.value)
            elif token.type == "function":
                blocks.append((token.arguments, token.lower_name in _URL_FUNCTIONS))
            elif token.type.endswith("block"):
                blocks.append((token.content, False))


def _candidate_tokens(tokens: list[Any]) -> Iterator[tuple[Any, bool]]:
    """Each token that can fetch something, and whether it belongs to an @import."""
    rule = ""
    for token in tokens:
        if token.type == "at-keyword":
            rule = token.lower_value
        elif token.type == "{} block" or token == ";":
            rule = ""
        if rule not in _IGNORED_AT_RULES:
            yield token, rule == "import"
