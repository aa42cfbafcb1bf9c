"""Extracts the URLs of a style sheet or a `style` attribute."""

import re
from collections.abc import Iterator
from typing import Any

import tinycss2

from linkspider.core.extract.document import Document
from linkspider.core.extract.hrefs import LinkCollector

_URL_HINT = re.compile(r"url\(|@import|image-set\(", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")  # a CSS escape can produce a lone surrogate
_URL_FUNCTIONS = frozenset({"url", "image-set", "-webkit-image-set"})
# In these at-rules, url() is an identifier or a condition, and browsers do not fetch it.
_IGNORED_AT_RULES = frozenset({"namespace", "supports", "document", "-moz-document"})


def parse_css(text: str, url: str) -> Document:
    collector = LinkCollector(url)
    for href in extract_css_urls(text):
        collector.add(href, "style")
    return Document("css", collector.links)


def extract_css_urls(css: str) -> Iterator[str]:
    """Yield the URLs that a browser would fetch for this CSS, with escapes decoded but not resolved."""
    if not _URL_HINT.search(css):
        return
    # This uses a stack, because a hostile style sheet can nest deeper than Python's recursion limit.
    blocks = [(tinycss2.parse_component_value_list(css, skip_comments=True), False)]
    while blocks:
        tokens, strings_are_urls = blocks.pop()
        for token, in_import in _candidate_tokens(tokens):
            if token.type == "url" or (token.type == "string" and (strings_are_urls or in_import)):
                # url(#id) is skipped, because it points into whichever page uses the style.
                if token.value.strip()[:1] not in ("", "#"):
                    yield _SURROGATE.sub("\ufffd", token.value)
            elif token.type == "function":
                blocks.append((token.arguments, token.lower_name in _URL_FUNCTIONS))
            elif token.type.endswith("block"):
                blocks.append((token.content, False))


def _candidate_tokens(tokens: list[Any]) -> Iterator[tuple[Any, bool]]:
    """Yield each token outside the ignored at-rules, and whether it belongs to an @import."""
    rule = ""
    for token in tokens:
        if token.type == "at-keyword":
            rule = token.lower_value
        elif token.type == "{} block" or token == ";":
            rule = ""
        if rule not in _IGNORED_AT_RULES:
            yield token, rule == "import"
