"""Parses an HTML string in the same way as a crawl parses a response."""

from linkspider.core.extract.html import RawPage, parse_page


def read_html(text, url, encoding="utf-8", ignore_selectors=()):
    return parse_page(RawPage(url, text.encode(errors="ignore"), "utf-8", False, encoding), ignore_selectors)
