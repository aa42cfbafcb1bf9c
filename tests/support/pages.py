"""Reads a page's text the way a crawl reads its bytes."""

from linkspider.core.extract.html import RawPage, parse_page


def read_html(text, url, encoding="utf-8", ignore_selectors=()):
    return parse_page(RawPage(url, text.encode(errors="ignore"), "utf-8", False, encoding), ignore_selectors)
